#pragma once

/// @file
/// The values that a function computes with while it is traced.

#include <dropjit/results.hpp>
#include <dropjit/tensor.hpp>

#include <concepts>
#include <memory>

namespace dropjit {

namespace jit {
class Graph;
struct ValueAccess;
}  // namespace jit

/// A tensor inside a function that is being traced: a dtype and a shape, with no data. Tracing runs
/// the function to record the operations that it applies to values. A value cannot be used after
/// its trace has ended.
class DROPJIT_API Value {
 public:
  /// An undefined value. Operations refuse it, unless it stands for an operand that is left out.
  Value() = default;

  /// A constant. Like a Python number in PyTorch, it adopts the dtype of the tensor that it is
  /// combined with.
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T scalar) : Value(from_scalar(scalar)) {}

  /// Captures a tensor in the running trace. Every call reads the tensor's memory again, so that
  /// memory must outlive the compiled function.
  explicit Value(const Tensor& tensor);

  /// The element type. Keys are `uint64`.
  DType dtype() const;
  /// The shape, without the batch axes of any `vmap`. For keys, it also leaves out the trailing 2.
  Shape shape() const;
  /// The number of axes.
  std::size_t rank() const { return shape().size(); }

  /// The slice at `index` along the first axis. A negative index counts from the end.
  Value operator[](std::int64_t index) const;

  /// False for a default-constructed value.
  bool defined() const { return graph_ != nullptr; }

 private:
  friend struct jit::ValueAccess;

  template <class T>
  static Value from_scalar(T scalar) {
    if constexpr (std::is_floating_point_v<T>) {
      return from_float(static_cast<double>(scalar));
    } else {
      return from_integer(static_cast<std::int64_t>(scalar),
                          std::is_same_v<T, bool> ? DType::boolean : DType::int64);
    }
  }
  static Value from_float(double scalar);
  static Value from_integer(std::int64_t scalar, DType dtype);

  std::shared_ptr<jit::Graph> graph_;
  std::size_t node_ = 0;
};

/// The arguments or results of a traced function.
using Values = Results<Value>;

}  // namespace dropjit
