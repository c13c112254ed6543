#pragma once

/// @file
/// The arguments, outputs and results of a call to a compiled function.

#include <dropjit/key.hpp>
#include <dropjit/tensor.hpp>

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <vector>

namespace dropjit {

/// One argument of a call: a tensor, a key or a host scalar. A tensor variable is not copied, so it
/// must outlive the `Argument`, as a string must outlive a `std::string_view`. A temporary tensor
/// is kept alive.
class DROPJIT_API Argument {
 public:
  /// Refers to a tensor. If the tensor is a single key in host memory, the key is copied at once.
  Argument(const Tensor& tensor);
  /// Keeps a temporary tensor alive for as long as the argument exists.
  Argument(const Tensor&& tensor);

  /// A key. Like a scalar, it is passed to the kernel by value, so a new key needs no new kernel.
  Argument(const Key& key) : words_{key.seed(), key.offset()}, dtype_(DType::uint64) {}

  /// A host scalar, held as float64, int64 or bool.
  template <class T>
    requires std::is_arithmetic_v<T>
  Argument(T scalar) {
    if constexpr (std::is_floating_point_v<T>) {
      words_[0] = std::bit_cast<std::uint64_t>(static_cast<double>(scalar));
    } else {
      words_[0] = static_cast<std::uint64_t>(static_cast<std::int64_t>(scalar));
      dtype_ = std::is_same_v<T, bool> ? DType::boolean : DType::int64;
    }
  }

  /// The tensor, or null if the argument is passed by value: a scalar, or a single key on the host.
  const Tensor* tensor() const { return kept_ ? &*kept_ : tensor_; }
  /// The dtype of the tensor, key or scalar.
  DType dtype() const { return dtype_; }
  /// The bits of an argument passed by value: a key's seed and offset, or a scalar and 0.
  const std::array<std::uint64_t, 2>& words() const { return words_; }

 private:
  const Tensor* tensor_ = nullptr;
  std::optional<Tensor> kept_;
  std::array<std::uint64_t, 2> words_{};
  DType dtype_ = DType::float64;
};

/// A parameter type that accepts one item, a braced list, a vector or a span. It only views the
/// items, so do not store it.
template <class T>
class ListView : public std::span<const T> {
 public:
  /// An empty list.
  ListView() = default;
  /// Views a single item.
  ListView(const T& item) : std::span<const T>(&item, 1) {}
  /// Views the items of a braced list.
  ListView(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  /// Views the items of a vector.
  ListView(const std::vector<T>& items) : std::span<const T>(items) {}
  /// Views the items of a span.
  ListView(std::span<const T> items) : std::span<const T>(items) {}
};

/// The arguments of a call.
using Arguments = ListView<Argument>;
/// The tensors that a call writes to.
using Outputs = ListView<Tensor>;
/// The tensors that a call allocated and wrote.
using Tensors = Results<Tensor>;

}  // namespace dropjit
