#include "jit/plan/custom.hpp"

#include "jit/emit/storage.hpp"
#include "jit/plan/hashing.hpp"
#include "jit/plan/sites.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

Access no_access(Access::Kind kind, const Type& type) {
  return {
      kind, {filled(type.shape.size(), 0)}, {.address = {}, .dtype = type.dtype, .strides = {0}}};
}

/// The access that reads an operand. Staging has put a barrier beneath the operand's views, so
/// skipping the views always reaches a node with a home.
Access operand_access(const Graph& graph, const Homes& homes, NodeId operand) {
  const Type& type = graph[operand].type;
  if (element_count(type.shape) == 0) return no_access(Access::Kind::load, type);
  Site site{operand, identity_map(type.shape)};
  skip_views(graph, homes, site);
  const Location& home = *homes[site.node];
  return {Access::Kind::load, offset_of(site.index, home), home};
}

Access result_access(const Type& type, const std::optional<Location>& destination) {
  if (!destination) return no_access(Access::Kind::custom_store, type);
  return {Access::Kind::custom_store, offset_of(identity_map(type.shape), *destination),
          *destination};
}

Placement placement_of(const Access& access, const Shape& shape) {
  Placement placement{access.location.dtype, shape, access.offset.strides};
  if (is_key(placement.dtype)) placement.strides.push_back(access.location.strides.back());
  return placement;
}

}  // namespace

CustomCall bind_custom(const Graph& graph, const CustomJob& job, const Homes& homes, bool generic,
                       const Printer& printer) {
  const Node& node = graph[job.node];
  CustomCall call{.node = job.node, .values = node.operands, .accesses = {}, .framed = {}};
  CustomLayout layout{
      .generic = generic, .lanes = printer.lanes(), .threads = printer.cpu_threads()};
  for (const NodeId operand : node.operands) {
    call.accesses.push_back(operand_access(graph, homes, operand));
    layout.operands.push_back(placement_of(call.accesses.back(), graph[operand].type.shape));
  }
  for (const std::optional<Location>& destination : job.results) {
    call.values.push_back(job.node + 1 + layout.results.size());
    const Type& type = graph[call.values.back()].type;
    call.accesses.push_back(result_access(type, destination));
    layout.results.emplace_back();
    if (destination) layout.results.back() = placement_of(call.accesses.back(), type.shape);
  }

  FramedKernel& framed = call.framed;
  framed.kernel = node.primitive->joint->kernel_for(printer.device_kind())(node, layout);
  for (const Access& access : call.accesses)
    framed.elements.push_back(storage_type(access.location.dtype));
  framed.operands = node.operands.size();
  framed.generic = generic;
  return call;
}

Step outline(const CustomCall& call, Hasher& hasher) {
  Step step{.words = {}, .geometry = call.framed.kernel.geometry};
  for (const Access& access : call.accesses) step.words.push_back(access.address());
  for (const CustomNumber& number : call.framed.kernel.numbers) {
    if (call.framed.generic)
      step.words.push_back({.value = static_cast<std::uint64_t>(number.value)});
  }
  add_kernel(hasher, call.framed);
  return step;
}

}  // namespace dropjit::jit
