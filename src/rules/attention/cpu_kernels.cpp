#include "rules/attention/cpu_kernels.hpp"

#include "jit/tensor/shapes.hpp"
#include "rules/attention/skeleton.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;

/// The softmax state in scratch has one more line, the fade, which is never passed between kernels.
constexpr std::int64_t all_state_lines = state_lines + 1;

Extents extents_of(const CustomLayout& layout) {
  return {layout.operands[operand::q].shape, layout.operands[operand::v].shape};
}

std::int64_t element_bytes(const CustomLayout& layout) {
  return static_cast<std::int64_t>(size_of(layout.operands[operand::scale].dtype));
}

Blocking blocking_of(const CustomLayout& layout, std::int64_t most_queries = full_block) {
  return {extents_of(layout), layout.lanes, element_bytes(layout), layout.generic, most_queries};
}

/// Cuts `length` into spans of `size`, and gives their number.
std::int64_t add_spans(Skeleton& skeleton, std::int64_t length, std::int64_t size) {
  skeleton.add_number("span_size", size);
  skeleton.add_number("spans", divide_up(length, size));
  return divide_up(length, size);
}

/// Reserves the scratch arrays that every backward kernel has. `keys` is the number of rows in k, v
/// and their gradients, and `scores` is the number of lines in the scores and their slopes.
void add_backward_areas(Skeleton& skeleton, const Blocking& blocking, std::int64_t keys,
                        std::int64_t scores) {
  for (const char* name : {"q.rows", "dout.rows"}) skeleton.add_rows(name, blocking.queries);
  for (const char* name : {"q.lines", "dout.lines", "dq.lines"}) {
    skeleton.add_lines(name, blocking.depth);
  }
  skeleton.add_lines("state", all_state_lines);
  for (const char* name : {"k.rows", "v.rows", "dk.rows", "dv.rows"}) skeleton.add_rows(name, keys);
  for (const char* name : {"scores", "slopes"}) skeleton.add_lines(name, scores);
}

}  // namespace

CustomKernel attention_kernel(const Node& node, const CustomLayout& layout) {
  const Extents n = extents_of(layout);
  const Blocking blocking = blocking_of(layout);
  const std::int64_t blocks =
      blocks_in_span(divide_up(n.queries, blocking.queries), n.heads, layout.threads);
  Skeleton skeleton("forward.ll", node, layout, blocking, {"out"});
  for (const char* name : {"k.rows", "v.rows"}) skeleton.add_rows(name, full_block);
  skeleton.add_lines("scores", full_block);
  for (const char* name : {"span.q", "span.out"}) skeleton.add_lines(name, blocks * blocking.depth);
  skeleton.add_lines("span.state", blocks * all_state_lines);
  const std::int64_t spans = add_spans(skeleton, n.queries, blocks * blocking.queries);
  return std::move(skeleton).finish(n.heads * spans, 2);
}

CustomKernel tangent_kernel(const Node& node, const CustomLayout& layout) {
  const Extents n = extents_of(layout);
  const Blocking blocking = blocking_of(layout);
  Skeleton skeleton("tangent.ll", node, layout, blocking, {"dq", "dk", "dv", "dmask", "dout"});
  for (const char* name : {"k.rows", "v.rows"}) skeleton.add_rows(name, full_block);
  for (const char* name : {"scores", "slopes"}) skeleton.add_lines(name, full_block);
  for (const char* name : {"q.lines", "dq.lines", "out.lines", "dout.lines"}) {
    skeleton.add_lines(name, blocking.depth);
  }
  skeleton.add_lines("state", all_state_lines);
  const std::int64_t spans = add_spans(skeleton, n.queries, blocking.queries);
  return std::move(skeleton).finish(n.heads * spans, 6);
}

CustomKernel gradients_by_groups_kernel(const Node& node, const CustomLayout& layout) {
  const Extents n = extents_of(layout);
  const Blocking blocking = blocking_of(layout);
  const std::int64_t keys = round_up(n.keys, full_block);
  Skeleton skeleton("backward.ll#by_groups", node, layout, blocking,
                    {"dout", "dq", "dk", "dv", "dmask"});
  add_backward_areas(skeleton, blocking, keys, keys);
  return std::move(skeleton).finish(n.groups, 5);
}

CustomKernel gradients_by_queries_kernel(const Node& node, const CustomLayout& layout) {
  const Extents n = extents_of(layout);
  const Blocking blocking =
      blocking_of(layout, queries_within_budget(n, element_bytes(layout), layout.threads));
  Skeleton skeleton("backward.ll#by_queries", node, layout, blocking,
                    {"dout", "dq", "dmask", "states"});
  add_backward_areas(skeleton, blocking, full_block, round_up(n.keys, full_block));
  const std::int64_t spans = add_spans(skeleton, n.queries, blocking.queries);
  return std::move(skeleton).finish(n.heads * spans, 3);
}

CustomKernel gradients_by_keys_kernel(const Node& node, const CustomLayout& layout) {
  const Extents n = extents_of(layout);
  const Blocking blocking = blocking_of(layout);
  const std::int64_t keys =
      full_block * blocks_in_span(divide_up(n.keys, full_block), n.groups, layout.threads);
  Skeleton skeleton("backward.ll#by_keys", node, layout, blocking, {"dout", "states", "dk", "dv"});
  add_backward_areas(skeleton, blocking, keys, full_block);
  skeleton.add_lines("spare_state", all_state_lines);
  const std::int64_t spans = add_spans(skeleton, n.keys, keys);
  return std::move(skeleton).finish(n.groups * spans, 4);
}

}  // namespace dropjit::rules::sdpa
