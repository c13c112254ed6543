#include "rules/attention/statement.hpp"

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;

void require_that(const Statement& line, bool holds, std::string_view rule) {
  if (!holds) fail("{}: {}", line.primitive.name, rule);
}

void require_type(const Statement& line, std::size_t index, DType dtype, const Shape& shape) {
  const Value& x = line.operands[index];
  if (x.dtype() == dtype && x.shape() == shape) return;
  fail("{}: operand {} must be {}, got {}", line.primitive.name, index, Type{dtype, shape},
       type_of(x));
}

/// The one integer that fills `x`, if that is a parameter.
std::optional<std::int64_t> repeated_parameter(Value x) {
  constexpr int most_views = 4 * (max_rank + 1);  // Each vmap adds a few.
  for (int views = 0; views <= most_views; ++views, x = operand_of(x, 0)) {
    const Node node = node_of(x);
    if (node.family() == Family::parameter) {
      return static_cast<std::int64_t>(node.attributes.words[0]);
    }
    if (node.family() != Family::view && node.family() != Family::reshape) break;
  }
  return std::nullopt;
}

/// Checks the operands that all of the primitives share.
void check_shared(const Statement& line) {
  const Values& x = line.operands;
  const Shape q = x[operand::q].shape();
  const Shape v = x[operand::v].shape();
  require_that(line, q.size() >= 3 && v.size() == q.size(),
               "q and v must have one rank, 3 or more");
  require_that(line, element_count(q) > 0 && element_count(v) > 0, "q and v may not be empty");
  const Shape heads = without_matrix(q);
  const Shape groups = without_matrix(v);
  require_that(
      line, without_last(heads, 1) == without_last(groups, 1) && heads.back() % groups.back() == 0,
      "the heads of v must divide those of q, and the axes before them must be equal");
  const Extents extents(q, v);
  require_that(
      line,
      extents.keys <= most_keys && std::max(extents.key_size, extents.value_size) <= most_elements,
      text("k and v may have at most {} rows of {} elements", most_keys, most_elements));

  const DType dtype = x[operand::v].dtype();
  const DType of_scores = scores_dtype(dtype);
  require_type(line, operand::q, x[operand::q].dtype() == of_scores ? of_scores : dtype, q);
  require_type(line, operand::k, dtype, with_matrix(groups, extents.keys, extents.key_size));
  const DType of_mask = x[operand::mask].dtype();
  require_type(line, operand::mask, is_floating(of_mask) ? of_mask : DType::boolean,
               with_matrix(heads, extents.queries, extents.keys));
  for (std::size_t index = operand::scale; index < operand::count; ++index) {
    require_type(line, index, index <= operand::gain ? of_scores : x[index].dtype(), heads);
  }
  const std::optional<std::int64_t> diagonal = repeated_parameter(x[operand::diagonal]);
  require_that(
      line, diagonal && *diagonal >= -extents.queries && *diagonal <= extents.keys,
      text("the diagonal must be a parameter from {} to {}", -extents.queries, extents.keys));
}

}  // namespace

Settings checked_settings(const Statement& line, Further further) {
  check_shared(line);
  const Values& x = line.operands;
  const Shape q = x[operand::q].shape();
  const Strides& stream = line.attributes.dims;
  const auto [has_mask, tangents] = line.attributes.words;
  require_that(line, stream.size() == q.size() - 1,
               "stream must have a stride for each axis of q but its last");
  const Shape scores = x[operand::mask].shape();
  require_that(line, positions_fit(scores, inserted(stream, stream.size(), 1)),
               text("stream {} does not suit the scores' shape {}", stream, scores));
  const bool mask_varies = is_floating(x[operand::mask].dtype());
  require_that(line, has_mask <= 1, "has_mask must be 0 or 1");
  require_that(line, has_mask == 1 || !mask_varies, "a mask that is not read must be bool");

  const std::uint64_t all_tangents = (1U << (mask_varies ? inputs : inputs - 1)) - 1;
  require_that(line, further == Further::tangents ? tangents <= all_tangents : tangents == 0,
               "tangents names an input that cannot have one");
  if (further == Further::tangents) {
    require_that(line, tangents != 0, "tangents must name an input");
    for (std::size_t input = 0; input < inputs; ++input) {
      require_type(line, operand::count + input, x[input].dtype(), x[input].shape());
    }
  } else if (further == Further::cotangent) {
    require_type(line, operand::count, x[operand::q].dtype(),
                 replaced(q, q.size() - 1, x[operand::v].shape().back()));
  }
  return {stream, has_mask != 0, static_cast<unsigned>(tangents)};
}

}  // namespace dropjit::rules::sdpa
