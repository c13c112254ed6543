#pragma once

#include <dropjit/dims.hpp>
#include <dropjit/dtype.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace dropjit {

/// The kinds of processor that kernels run on.
enum class DeviceKind : std::uint8_t { cpu, cuda };

/// Where a tensor's memory is.
struct Device {
  DeviceKind kind = DeviceKind::cpu;  ///< The host, or a GPU.
  int index = 0;                      ///< The CUDA device's ordinal.

  /// The host.
  static constexpr Device cpu() { return {}; }
  /// The GPU with this ordinal.
  static constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }
  /// Whether they are one device.
  friend bool operator==(const Device&, const Device&) = default;
};

/// The device as "cpu" or "cuda:0".
DROPJIT_API std::string to_string(Device device);

/// A tensor's dtype and shape, without its memory.
struct TensorType {
  DType dtype = DType::float32;  ///< Of each element.
  Shape shape;                   ///< That of keys includes the trailing 2.

  /// Whether the dtypes and the shapes are the same.
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// How a view lies in memory, where that is not row-major, writable and on the host.
struct ViewOptions {
  std::optional<Strides> strides{};  ///< In elements. Row-major if absent.
  Device device{};                   ///< Where the memory is.
  bool read_only = false;            ///< A read-only tensor is refused as an output.
  std::shared_ptr<void> owner{};     ///< Kept alive for as long as any copy of the tensor is.
};

/// A strided view of memory. Copies share that memory, as pointers do.
class DROPJIT_API Tensor {
 public:
  /// A float32 tensor with no elements.
  Tensor() = default;

  /// Views the caller's memory. `data` points at the element whose indices are all zero.
  Tensor(void* data, DType dtype, const Shape& shape, ViewOptions options = {});

  /// Views typed memory. A pointer to const gives a read-only tensor.
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T* data, const Shape& shape, ViewOptions options = {})
      : Tensor(const_cast<std::remove_const_t<T>*>(data), dtype_of<std::remove_const_t<T>>(), shape,
               std::move(options)) {
    read_only_ = read_only_ || std::is_const_v<T>;
  }

  /// A new row-major host tensor that owns its uninitialised memory.
  static Tensor empty(DType dtype, const Shape& shape);

  /// The element whose indices are all zero.
  void* data() const { return data_; }
  /// The same, typed. Throws `TypeError` unless `T` is the tensor's dtype.
  template <class T>
  T* data() const {
    return static_cast<T*>(data_as(dtype_of<std::remove_const_t<T>>()));
  }

  /// What the tensor was made with.
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  Device device() const { return device_; }
  bool read_only() const { return read_only_; }
  const std::shared_ptr<void>& owner() const { return owner_; }

  /// The number of axes.
  std::size_t rank() const { return shape_.size(); }
  /// The number of elements.
  std::int64_t size() const { return size_; }

 private:
  void* data_as(DType dtype) const;

  void* data_ = nullptr;
  Shape shape_{0};
  std::int64_t size_ = 0;  // Before the strides: counting refuses a shape that would overflow them.
  Strides strides_{1};
  std::shared_ptr<void> owner_;
  Device device_;
  DType dtype_ = DType::float32;
  bool read_only_ = false;
};

}  // namespace dropjit
