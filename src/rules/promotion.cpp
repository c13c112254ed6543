#include "rules/promotion.hpp"

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::rules {
namespace {

using namespace jit;

using MaybeDType = std::optional<DType>;

int category(DType dtype) {
  if (dtype == DType::boolean) return 0;
  return is_floating(dtype) ? 2 : 1;
}

/// If the categories (bool, integer, float) differ, the dtype of the higher one. Otherwise the
/// smallest dtype that holds both.
DType widest(DType a, DType b) {
  if (a == b) return a;
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  const std::size_t bytes = facts_of(a).bytes;
  if (bytes != facts_of(b).bytes) return bytes > facts_of(b).bytes ? a : b;
  // Neither holds the other, as with uint8 and int8, or float16 and bfloat16.
  return *find_dtype(is_floating(a) ? Encoding::ieee_float : Encoding::signed_integer, 2 * bytes);
}

/// Tensors have priority over values of rank 0, and those over host scalars. The dtype of lower
/// priority wins only if its category is higher.
MaybeDType prefer(MaybeDType high, MaybeDType low) {
  return !high || (low && category(*low) > category(*high)) ? low : high;
}

}  // namespace

bool all_weak(const std::vector<Value>& operands) {
  return std::ranges::all_of(operands, [](const Value& value) { return type_of(value).weak; });
}

DType common_dtype(std::string_view operation, const std::vector<Value>& operands) {
  MaybeDType of_tensors;
  MaybeDType of_rank_zero;
  MaybeDType of_scalars;
  for (const Value& operand : operands) {
    const Type type = type_of(operand);
    if (is_key(type.dtype)) fail<TypeError>("{}: expected a number, got a key", operation);
    MaybeDType& group = type.weak ? of_scalars : (type.shape.empty() ? of_rank_zero : of_tensors);
    group = widest(group.value_or(type.dtype), type.dtype);
  }
  if (of_scalars == DType::float64 && !all_weak(operands)) of_scalars = DType::float32;
  return *prefer(of_tensors, prefer(of_rank_zero, of_scalars));
}

DType float_dtype(std::string_view operation, const std::vector<Value>& operands) {
  const DType dtype = common_dtype(operation, operands);
  if (is_floating(dtype)) return dtype;
  return all_weak(operands) ? DType::float64 : DType::float32;
}

Value as_float(std::string_view operation, const Value& x) {
  return promote(x, float_dtype(operation, {x}));
}

void require_floating(std::string_view operation, std::string_view name, const Value& x) {
  if (!is_floating(x.dtype())) {
    fail<TypeError>("{}: {} must be floating-point, got {}", operation, name, x.dtype());
  }
}

void require_scalar(std::string_view operation, std::string_view name, const Value& x) {
  common_dtype(operation, {x});
  if (x.rank() != 0) fail("{}: {} must be a scalar, got shape {}", operation, name, x.shape());
}

double require_constant(std::string_view operation, std::string_view name, const Value& x) {
  if (const std::optional<double> known = constant_of(x)) return *known;
  fail<TypeError>("{}: {} must be a number that is fixed in the trace, got a traced {}", operation,
                  name, spelled_out(type_of(x)));
}

Shape common_shape(std::string_view operation, const std::vector<Value>& operands) {
  Shape common;
  for (const Value& operand : operands) {
    const Shape shape = operand.shape();
    Shape next = common;
    while (next.size() < shape.size()) next = inserted(next, 0, 1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::int64_t& extent = next[next.size() - shape.size() + axis];
      if (extent == 1) extent = shape[axis];
    }
    if (!broadcasts_to(shape, next)) {
      fail("{}: shapes {} and {} do not broadcast", operation, common, shape);
    }
    common = next;
  }
  return common;
}

}  // namespace dropjit::rules
