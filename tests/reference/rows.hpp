#pragma once

// The catalogue's rows, grouped by subject, and the helpers that the groups share.

#include "reference/catalogue.hpp"

namespace reference {

using In = const Arrays&;
using Traced = const dropjit::Values&;
using With = const Settings&;
using Meaning = decltype(Operation::meaning);

std::vector<Operation> pointwise_rows();
std::vector<Operation> shape_rows();
std::vector<Operation> reduction_rows();
std::vector<Operation> draw_rows();

inline Arrays promoted(Arrays operands, DType dtype) {
  for (Array& x : operands) x = promote(x, dtype);
  return operands;
}

inline DType float_type(In x) { return is_float(result_type(x)) ? result_type(x) : DType::float32; }

/// Applies `function` to the elements of two operands. Integer arithmetic wraps around.
template <class Function>
Array arithmetic(In x, Function function) {
  const DType dtype = result_type(x);
  return pointwise(dtype, promoted(x, dtype), [&](Elements at) {
    const std::uint64_t wrapped = function(static_cast<std::uint64_t>(at[0].integer),
                                           static_cast<std::uint64_t>(at[1].integer));
    return Element{function(at[0].real, at[1].real), static_cast<std::int64_t>(wrapped)};
  });
}

inline Array multiply(In x) { return arithmetic(x, std::multiplies()); }

inline Array divide(In x, With) {
  return pointwise(float_type(x), promoted(x, float_type(x)),
                   [](Elements at) { return Element{at[0].real / at[1].real}; });
}

inline Settings any_order(Random& random, const Shape& shape) {
  Shape order = random.order(shape.size());
  for (std::int64_t& axis : order) axis = random.from_either_end(axis, shape.size());
  return {order};
}

}  // namespace reference
