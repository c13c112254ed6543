#include "jit/plan/seams.hpp"

#include <bitset>
#include <map>

#include "jit/plan/index_map.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

constexpr std::size_t max_windows = 8;

/// The axes of a value along which its users allow no seam.
using WholeAxes = std::bitset<max_rank>;

constexpr WholeAxes all_axes{~0ULL};

/// The axes along which the operands of a node that is not stored may have no seam, given the axes
/// `asked` along which the node itself may have none.
WholeAxes asked_of_operands(const StagedGraph& staged, NodeId id, WholeAxes asked) {
  const Node& node = staged.graph[id];
  if (staged.rows[id].any() || node.family() == Family::pack) return all_axes;
  if (node.family() == Family::pointwise || node.family() == Family::cat) return asked;
  WholeAxes axes;
  if (node.family() == Family::reduce) {
    return form_of(node) == Form::blocks ? axes.set(axis_of(node)) : all_axes;
  }
  const auto map = rearranges(node) ? operand_map(staged.graph, node) : std::nullopt;
  for (std::size_t axis = 0; map && axis < map->axis.size(); ++axis) {
    if (asked[axis] && map->axis[axis] != IndexMap::nowhere) {
      axes.set(static_cast<std::size_t>(map->axis[axis]));
    }
  }
  return axes;
}

}  // namespace

Window whole(const Shape& shape) { return {filled(shape.size(), 0), shape}; }

void Seams::add(const Seams& others, std::size_t axis, std::int64_t offset) {
  for (const auto& [along, index] : others.places_)
    add(along, index + (along == axis ? offset : 0));
}

std::optional<Seams> Seams::through(const IndexMap& map, const Shape& shape) const {
  Seams seen;
  for (const auto& [along, index] : places_) {
    // Finds the view's axes that move along the seam's axis. There are several only if a reshape
    // splits that axis, and then the first is the outermost.
    std::vector<std::size_t> movers;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (map.axis[axis] == static_cast<std::int64_t>(along)) movers.push_back(axis);
    }
    if (movers.empty()) continue;
    const std::int64_t step = map.step[movers[0]];
    if (movers.size() > 1 && index % step != 0) return std::nullopt;
    const std::int64_t distance =
        step > 0 ? index - map.start[along] : map.start[along] + 1 - index;
    if (distance <= 0) continue;
    const std::int64_t first_past = divide_up(distance, std::abs(step));
    if (first_past < shape[movers[0]]) seen.add(movers[0], first_past);
  }
  return seen;
}

std::vector<Window> Seams::windows(const Shape& shape) const {
  std::vector<Window> windows = {whole(shape)};
  // Seams come in ascending order, so each cuts the windows that reach the end of its axis.
  for (const auto& [axis, index] : places_) {
    for (std::size_t count = windows.size(), which = 0; which < count; ++which) {
      Window rest = windows[which];
      if (rest.start[axis] + rest.shape[axis] != shape[axis]) continue;
      windows[which].shape[axis] = index - rest.start[axis];
      rest.start[axis] = index;
      rest.shape[axis] = shape[axis] - index;
      windows.push_back(rest);
    }
  }
  return windows;
}

bool Seams::are_few() const {
  std::map<std::size_t, std::size_t> along;
  for (const auto& place : places_) ++along[place.first];
  std::size_t windows = 1;
  for (const auto& [axis, seams] : along)
    windows = std::min(windows * (seams + 1), max_windows + 1);
  return windows <= max_windows;
}

std::vector<Reason> why_needed_whole(const StagedGraph& staged) {
  const Graph& graph = staged.graph;
  std::vector<Reason> reasons(graph.size());
  std::vector<WholeAxes> asked(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    if (node.family() == Family::cat) {
      const auto has_rows = [&](NodeId part) { return staged.rows[part].any(); };
      if (asked[id][axis_of(node)]) reasons[id] = because::needed_whole;
      if (std::ranges::any_of(node.operands, has_rows)) reasons[id] = because::parts_have_rows;
      if (!reasons[id].empty()) continue;
    }
    const WholeAxes axes = asked_of_operands(staged, id, asked[id]);
    for (const NodeId operand : node.operands) asked[operand] |= axes;
  }
  return reasons;
}

std::vector<std::int64_t> part_starts(const Graph& graph, const Node& cat) {
  std::vector<std::int64_t> starts;
  starts.reserve(cat.operands.size());
  std::int64_t start = 0;
  for (const NodeId part : cat.operands) {
    starts.push_back(std::exchange(start, start + graph[part].type.shape[axis_of(cat)]));
  }
  return starts;
}

}  // namespace dropjit::jit
