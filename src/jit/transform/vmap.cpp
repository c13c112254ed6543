// vmap traces its function for one member, and then replays that graph on the whole batch.

#include <dropjit/key.hpp>
#include <dropjit/operations.hpp>
#include <dropjit/transforms.hpp>

#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using namespace jit;

using AxisList = std::vector<std::optional<int>>;

Value move_axis(const Value& x, std::size_t from, std::size_t to) {
  return permute(x,
                 inserted(removed(counting(x.rank()), from), to, static_cast<std::int64_t>(from)));
}

AxisList expand(const BatchDims& dims, std::size_t count, std::string_view option,
                std::string_view noun) {
  AxisList axes = dims.expand(count);
  if (axes.size() != count) {
    fail("vmap: {} has {} entries, but there are {} {}", option, axes.size(), count, noun);
  }
  return axes;
}

/// The arguments, with their batch axes moved to the front, and their common batch size.
struct Batch {
  std::vector<Batched> arguments;
  std::int64_t size = 0;
};

Batch find_batch(const Values& arguments, const AxisList& in_dims,
                 std::optional<std::int64_t> size) {
  if (size && *size < 0) fail("vmap: batch_size must not be negative, got {}", *size);
  std::string size_source = size ? text("batch_size is {}", *size) : "";
  Batch batch;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Value& argument = arguments[index];
    if (!in_dims[index]) {
      batch.arguments.push_back({argument, false});
      continue;
    }
    if (is_key(argument.dtype()) && argument.rank() == 0) {
      fail(
          "vmap: argument {} is a single key, with no axis {} to map over: mark it unbatched in "
          "in_dims, or split it",
          index, *in_dims[index]);
    }
    const std::size_t axis = normalize_axis(text("vmap: in_dims of argument {}", index),
                                            *in_dims[index], argument.rank());
    const std::int64_t extent = argument.shape()[axis];
    const std::string found = text("argument {} has {} along axis {}", index, extent, axis);
    if (size && *size != extent) fail("vmap: batch sizes differ: {}, {}", size_source, found);
    if (!size) size_source = found;
    size = extent;
    batch.arguments.push_back({move_axis(argument, axis, 0), true});
  }
  if (!size) fail("vmap: no argument is batched, so batch_size must be given");
  batch.size = *size;
  return batch;
}

/// Traces `function` for one member. Unbatched arguments are captured, and are not graph inputs.
std::shared_ptr<const Graph> trace_member(const Function& function, const Batch& batch) {
  Trace trace(Trace::Kind::nested);
  Values members;
  for (const auto& [value, batched] : batch.arguments) {
    members.push_back(batched ? trace.input({value.dtype(), removed(value.shape(), 0)}) : value);
  }
  return trace.finish(function.call(members));
}

/// Brings an unbatched value into the batch. With `Randomness::different`, a key is split into one
/// key for each member. A saved key is not split, since it must repeat a draw that has been made.
Batched enter(const Value& value, Randomness randomness, std::int64_t size) {
  if (value.dtype() != DType::uint64 || randomness != Randomness::different) return {value, false};
  return {split(value, size), true};
}

void check_draw(const Node& node, const Batched& key, Randomness randomness) {
  if (randomness == Randomness::error && !key.batched && key.value.dtype() == DType::uint64) {
    fail(
        "vmap: {} draws from a key that is not batched, and randomness is 'error': choose 'same' "
        "for one mask or 'different' for one per member, or map over split keys",
        node.attributes.label);
  }
}

/// Applies a node that has no batched operand, once for all members.
Batched share_node(const Node& node, const std::vector<Batched>& operands, Randomness randomness,
                   std::int64_t size) {
  Values shared;
  for (const Batched& operand : operands) shared.push_back(operand.value);
  const Value result = replay(node, shared);
  return operands.empty() ? enter(result, randomness, size) : Batched{result, false};
}

std::vector<Batched> batch_graph(const Graph& graph, const Batch& batch, Randomness randomness) {
  std::vector<Batched> values(graph.size());
  auto input = graph.inputs.begin();
  for (const Batched& argument : batch.arguments) {
    if (argument.batched) values[*input++] = argument;
  }
  for (const auto& [node, outer] : graph.captures) {
    values[node] = enter(outer, randomness, batch.size);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (values[id].value.defined()) continue;  // An input, or a joint node's result.
    const Node& node = graph[id];
    const std::vector<Batched> operands = operands_of(node, values);
    if (node.primitive->draws) check_draw(node, operands[0], randomness);
    if (std::ranges::none_of(operands, &Batched::batched)) {
      values[id] = share_node(node, operands, randomness, batch.size);
    } else if (rule_source(node.family()) == RuleSource::joint) {
      const std::vector<Batched> results = node.primitive->joint->batch(node, operands, batch.size);
      for (std::size_t index = 0; index < graph.result_count(id); ++index) {
        values[id + 1 + index] = results.at(index);
      }
    } else {
      values[id] = {node.primitive->batch(node, operands, batch.size), true};
    }
  }
  return values;
}

Value place_batch(const Batched& result, std::size_t index, std::optional<int> out_dim,
                  std::int64_t size) {
  const auto& [value, batched] = result;
  if (!out_dim) {
    if (batched)
      fail("vmap: result {} differs between members, but out_dims marks it unbatched", index);
    return value;
  }
  const Value stacked = batched ? value : broadcast_to(value, inserted(value.shape(), 0, size));
  return move_axis(
      stacked, 0,
      normalize_axis(text("vmap: out_dims of result {}", index), *out_dim, stacked.rank()));
}

std::string describe(const AxisList& axes) {
  std::vector<std::string> words;
  for (const std::optional<int>& axis : axes) words.push_back(axis ? text("{}", *axis) : "none");
  return join(words);
}

std::string_view describe(Randomness randomness) {
  switch (randomness) {
    case Randomness::error: return "error";
    case Randomness::same: return "same";
    case Randomness::different: return "different";
  }
  fail("vmap: there is no randomness number {}", static_cast<int>(randomness));
}

}  // namespace

Function vmap(Function function, VmapOptions options) {
  return [function = std::move(function), options = std::move(options)](const Values& arguments) {
    const AxisList in_dims = expand(options.in_dims, arguments.size(), "in_dims", "arguments");
    const Batch batch = find_batch(arguments, in_dims, options.batch_size);
    const std::shared_ptr<const Graph> graph = trace_member(function, batch);
    const AxisList out_dims =
        expand(options.out_dims, graph->outputs.size(), "out_dims", "results");
    Trace::current().describe_batching(text("vmap(in_dims=({}), out_dims=({}), randomness={})",
                                            describe(in_dims), describe(out_dims),
                                            describe(options.randomness)));

    const std::vector<Batched> values = batch_graph(*graph, batch, options.randomness);
    Values results;
    for (std::size_t index = 0; index < out_dims.size(); ++index) {
      results.push_back(
          place_batch(values[graph->outputs[index]], index, out_dims[index], batch.size));
    }
    return results;
  };
}

}  // namespace dropjit
