#pragma once

#include <dropjit/key.hpp>
#include <dropjit/tensor.hpp>

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <vector>

namespace dropjit {

/// One argument of a call: a tensor, a key or a host scalar. It refers to a named tensor without
/// copying it, as `std::string_view` does to a string, and keeps a temporary one.
class DROPJIT_API Argument {
 public:
  /// A tensor. If it is one key in host memory, that key is read at once.
  Argument(const Tensor& tensor);
  Argument(const Tensor&& tensor);

  /// A key. Like a scalar, it is passed by value: another one compiles nothing.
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

  /// The tensor, or null for what is passed by value.
  const Tensor* tensor() const { return kept_ ? &*kept_ : tensor_; }
  /// The dtype of the tensor, key or scalar.
  DType dtype() const { return dtype_; }
  /// The bits of what is passed by value: a key's seed and offset, or a scalar and 0.
  const std::array<std::uint64_t, 2>& words() const { return words_; }

 private:
  const Tensor* tensor_ = nullptr;
  std::optional<Tensor> kept_;
  std::array<std::uint64_t, 2> words_{};
  DType dtype_ = DType::float64;
};

/// A parameter that takes one item, a braced list or a vector. It copies nothing: do not store it.
template <class T>
class ListView : public std::span<const T> {
 public:
  /// Views no item, one item, or those of a list.
  ListView() = default;
  ListView(const T& item) : std::span<const T>(&item, 1) {}
  ListView(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  ListView(const std::vector<T>& items) : std::span<const T>(items) {}
  ListView(std::span<const T> items) : std::span<const T>(items) {}
};

/// The arguments of a call.
using Arguments = ListView<Argument>;
/// The tensors that a call writes to.
using Outputs = ListView<Tensor>;
/// The tensors that a call allocated and wrote.
using Tensors = Results<Tensor>;

}  // namespace dropjit
