#include "jit/runtime/budget.hpp"

#include <algorithm>
#include <mutex>

#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

// An account allows this many specialised layouts, or fewer if together they would need more than
// this many kernels.
constexpr std::size_t specialized_layouts = 4;
constexpr std::size_t specialized_kernels = 6;

// A layout is hot after this many calls, or after this many elements if that comes first.
constexpr std::int64_t hot_calls = 1000;
constexpr std::int64_t hot_elements = std::int64_t{1} << 30;
constexpr std::int64_t fewest_hot_calls = 8;

/// When a budget's table of accounts, or of miss counts, reaches this size, the table is cleared.
constexpr std::size_t max_accounts = 16384;

void add_strides(Hasher& hasher, const Shape& shape, const Strides& strides) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    hasher.add(shape[axis] > 1 ? strides[axis] : 0);
  }
}

}  // namespace

CallKind::CallKind(const Graph& graph, const PlanRequest& request, DeviceKind device) {
  Hasher coarse;
  Hasher fine;
  coarse.add(device);
  for (std::size_t index = 0; index < request.arguments.size(); ++index) {
    const Tensor* tensor = request.arguments[index].tensor();
    coarse.add(request.arguments[index].dtype(), tensor != nullptr ? 1 + tensor->rank() : 0);
    if (tensor != nullptr) add_strides(fine, tensor->shape(), tensor->strides());
    fine.add(request.overwritten_by[index].value_or(graph.outputs.size()));
  }
  arguments = coarse.finish();

  coarse.add(request.name, request.fuse, graph.batching, graph.outputs);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto& [primitive, type, operands, attributes] = graph[id];
    coarse.add(primitive, type.dtype, operands);
    fine.add(type.shape, attributes.dims);
    if (primitive->family != Family::parameter) fine.add(attributes.words);
    if (const auto& tensor = attributes.tensor)
      add_strides(fine, tensor->shape(), tensor->strides());
  }
  operations = coarse.finish();

  for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
    const Shape shape = tensor_type(graph[graph.outputs[index]].type).shape;
    add_strides(fine, shape,
                request.outputs.empty() ? row_major(shape) : request.outputs[index].strides());
  }
  fine.add(operations);
  layout = fine.finish();
}

std::int64_t calls_until_hot(const Graph& graph) {
  std::int64_t elements = 1;
  for (NodeId id = 0; id < graph.size(); ++id) {
    elements = std::max(elements, element_count(graph[id].type.shape));
  }
  return std::clamp(hot_elements / elements, fewest_hot_calls, hot_calls);
}

std::int64_t Budget::count_miss(Fingerprint layout) {
  const std::lock_guard lock(mutex_);
  if (misses_.size() == max_accounts) misses_.clear();
  return ++misses_[layout];
}

bool Budget::allows(Fingerprint account, Fingerprint layout) {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(account);
  if (found == accounts_.end()) return true;
  const auto& [layouts, kernels] = found->second;
  // Assume that one more layout needs as many kernels as the earlier ones did on average.
  return std::ranges::count(layouts, layout) != 0 ||
         (layouts.size() < specialized_layouts &&
          kernels * (layouts.size() + 1) <= specialized_kernels * layouts.size());
}

void Budget::charge(Fingerprint account, Fingerprint layout, std::size_t kernels) {
  if (kernels == 0) return;
  const std::lock_guard lock(mutex_);
  if (accounts_.size() == max_accounts) accounts_.clear();
  Account& charged = accounts_[account];
  if (std::ranges::count(charged.layouts, layout) != 0) return;
  charged.layouts.push_back(layout);
  charged.kernels += kernels;
}

Specializer::Choice Specializer::choose(const Graph& graph, const PlanRequest& request,
                                        DeviceKind device) {
  const CallKind kind(graph, request, device);
  if (own_.allows(kind.arguments, kind.layout) && shared_.allows(kind.operations, kind.layout)) {
    return {Fit::specialized, kind};
  }
  const bool is_hot = shared_.count_miss(kind.layout) >= calls_until_hot(graph);
  return {is_hot ? Fit::specialized : Fit::provisional};
}

void Specializer::charge(const Choice& choice, std::size_t kernels) {
  if (!choice.kind) return;
  own_.charge(choice.kind->arguments, choice.kind->layout, kernels);
  shared_.charge(choice.kind->operations, choice.kind->layout, kernels);
}

}  // namespace dropjit::jit
