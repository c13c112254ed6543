#pragma once

/// @file
/// Tensors, which are views of memory, and the devices that hold them.

#include <dropjit/dims.hpp>
#include <dropjit/dtype.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace dropjit {

/// The kinds of processor that kernels run on.
enum class DeviceKind : std::uint8_t {
  cpu,  ///< The host's processor.
  cuda  ///< An NVIDIA GPU.
};

/// Where a tensor's memory is.
struct Device {
  DeviceKind kind = DeviceKind::cpu;  ///< The host, or a GPU.
  int index = 0;                      ///< The CUDA device's ordinal.

  /// The host.
  static constexpr Device cpu() { return {}; }
  /// The GPU with this ordinal.
  static constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }
  /// Whether both are the same device.
  friend bool operator==(const Device&, const Device&) = default;
};

/// Formats a device as text, such as "cpu" or "cuda:0".
DROPJIT_API std::string to_string(Device device);

/// A tensor's dtype and shape, without its memory.
struct TensorType {
  DType dtype = DType::float32;  ///< The type of each element.
  Shape shape;                   ///< The extents. For keys, they include the trailing 2.

  /// Whether the dtypes and the shapes are the same.
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// The optional properties of a `Tensor`. By default it is row-major, writable and on the host.
struct ViewOptions {
  /// The strides, counted in elements. By default, those of a row-major tensor.
  std::optional<Strides> strides{};
  Device device{};         ///< Where the memory is.
  bool read_only = false;  ///< If true, a call refuses the tensor as an output.
  /// The memory's owner, which is kept alive for as long as any copy of the tensor exists.
  std::shared_ptr<void> owner{};
};

/// A strided view of memory, on the host or a GPU. Copying a tensor copies the view, not the data.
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

  /// The address of the element whose indices are all zero.
  void* data() const { return data_; }
  /// `data()` as a typed pointer. Throws `TypeError` unless `T` matches the tensor's dtype.
  template <class T>
  T* data() const {
    return static_cast<T*>(data_as(dtype_of<std::remove_const_t<T>>()));
  }

  /// The type of each element.
  DType dtype() const { return dtype_; }
  /// The extent of each axis. For keys, it includes the trailing 2.
  const Shape& shape() const { return shape_; }
  /// The stride of each axis, counted in elements.
  const Strides& strides() const { return strides_; }
  /// Where the memory is.
  Device device() const { return device_; }
  /// Whether a call refuses the tensor as an output.
  bool read_only() const { return read_only_; }
  /// The object that keeps the memory alive, or null if the tensor has none.
  const std::shared_ptr<void>& owner() const { return owner_; }

  /// The number of axes.
  std::size_t rank() const { return shape_.size(); }
  /// The number of elements.
  std::int64_t size() const { return size_; }

 private:
  void* data_as(DType dtype) const;

  void* data_ = nullptr;
  Shape shape_{0};
  // Initialised before `strides_`, since `element_count` refuses a shape whose strides overflow.
  std::int64_t size_ = 0;
  Strides strides_{1};
  std::shared_ptr<void> owner_;
  Device device_;
  DType dtype_ = DType::float32;
  bool read_only_ = false;
};

}  // namespace dropjit
