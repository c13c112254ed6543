#include "jit/graph/form.hpp"

#include "jit/graph/trace.hpp"

namespace dropjit::jit {

Value Statement::record() const { return jit::record(primitive, types[0], operands, attributes); }

bool positions_fit(const Shape& shape, const Strides& strides) {
  if (strides.size() != shape.size()) return false;
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t past_end = 0;
    if (strides[axis] < 0 || __builtin_mul_overflow(shape[axis], strides[axis], &past_end) ||
        (past_end > 0 && __builtin_add_overflow(last, past_end - strides[axis], &last))) {
      return false;
    }
  }
  return true;
}

}  // namespace dropjit::jit
