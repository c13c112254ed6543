#include "jit/plan/homes.hpp"

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/plan/index_map.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

/// A value is stored if recomputing it would reach back past more than this many launches.
/// Otherwise each layer of a deep program would recompute all the layers before it.
constexpr int max_carries = 3;

class HomeFinder {
 public:
  HomeFinder(const StagedGraph& staged, const PlanRequest& request, const Printer& printer,
             const std::vector<bool>& cut)
      : staged_(staged),
        graph_(staged.graph),
        request_(request),
        printer_(printer),
        cut_(cut),
        needed_whole_(why_needed_whole(staged)),
        homes_(graph_.size()),
        residences_(graph_.size()),
        carries_(graph_.size()) {}

  FoundHomes run(bool protect_inputs) {
    for (std::size_t index = 0; index < graph_.inputs.size(); ++index) {
      place_argument(index, protect_inputs);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      find_depth(id);
      find_home(id);
    }
    return {std::move(homes_), std::move(residences_)};
  }

 private:
  void give_home(NodeId id, const Location& location, NodeId owner) {
    homes_[id] = location;
    residences_[id].owner = owner;
  }

  void place_argument(std::size_t index, bool protect_inputs) {
    const Tensor* tensor = request_.arguments[index].tensor();
    if (tensor == nullptr) return;
    const NodeId id = graph_.inputs[index];
    give_home(id, locate(Word::Source::argument, index, *tensor), id);
    if (protect_inputs && request_.overwritten_by[index]) {
      keep_in_workspace(id, because::overwritten);
      residences_[id].depth = -1;  // Its copy comes before every other kernel.
    }
  }

  void find_depth(NodeId id) {
    int& depth = residences_[id].depth;
    for (const NodeId operand : graph_[id].operands) {
      depth = std::max(depth, residences_[operand].readable_at());
    }
    for (const NodeId operand : graph_[id].operands) {
      if (homes_[operand] || graph_[operand].operands.empty()) continue;
      const int carried = residences_[operand].depth < depth ? 1 : 0;
      carries_[id] = std::max(carries_[id], carries_[operand] + carried);
    }
  }

  void find_home(NodeId id) {
    const Node& node = graph_[id];
    switch (node.family()) {
      case Family::input:  // A tensor has its home already, and the rest are passed by value.
      case Family::constant:
      case Family::parameter:
      case Family::iota:
      case Family::joint: return;
      case Family::captured:
        return give_home(id, locate(Word::Source::captured, 0, *node.attributes.tensor), id);
      case Family::pointwise: return place_pointwise(id);
      case Family::view: return see_seams(id, *operand_map(graph_, node));
      case Family::reshape: return place_reshape(id);
      case Family::cat: return place_cat(id);
      case Family::reduce: return place_reduction(id);
      case Family::barrier: return place_barrier(id);
      case Family::pack: return keep_in_workspace(id, because::packs_bits);
      case Family::unpack: return share_home(id, as_bits(*homes_[node.operands[0]]));
      case Family::result: return keep_in_workspace(id, because::custom_result);
    }
  }

  /// Gives the node a home in its operand's memory, laid out as `location` says.
  void share_home(NodeId id, const Location& location) {
    give_home(id, location, *residences_[graph_[id].operands[0]].owner);
  }

  /// Gives the node a home in the workspace, unless `reason` is empty.
  void keep_in_workspace(NodeId id, Reason reason) {
    if (reason.empty()) return;
    const Type& type = graph_[id].type;
    const DType dtype = is_half(type.dtype) ? DType::float32 : type.dtype;
    give_home(id, {{Word::Source::workspace}, dtype, row_major(tensor_type(type).shape)}, id);
    residences_[id].stored = reason;
  }

  Reason why_not_recomputed(NodeId id) const {
    if (!request_.fuse) return because::fusion_is_off;
    if (cut_[id]) return because::too_large;
    if (!needed_whole_[id].empty()) return needed_whole_[id];
    if (!residences_[id].seams.are_few()) return because::many_parts;
    return carries_[id] > max_carries ? because::needed_much_later : Reason();
  }

  void place_pointwise(NodeId id) {
    for (const NodeId operand : graph_[id].operands) {
      if (!homes_[operand]) residences_[id].seams.add(residences_[operand].seams);
    }
    keep_in_workspace(id, why_not_recomputed(id));
  }

  void place_cat(NodeId id) {
    const Node& node = graph_[id];
    const std::vector<std::int64_t> starts = part_starts(graph_, node);
    Seams& seams = residences_[id].seams;
    for (std::size_t which = 0; which < starts.size(); ++which) {
      const NodeId part = node.operands[which];
      if (which > 0) seams.add(axis_of(node), starts[which]);
      if (!homes_[part]) seams.add(residences_[part].seams, axis_of(node), starts[which]);
    }
    keep_in_workspace(id, why_not_recomputed(id));
  }

  /// Gives a view or a reshape the seams of its operand. If they cannot be mapped, it is stored.
  void see_seams(NodeId id, const IndexMap& map) {
    const Node& node = graph_[id];
    if (homes_[node.operands[0]]) return;
    std::optional<Seams> seen = residences_[node.operands[0]].seams.through(map, node.type.shape);
    if (!seen) return keep_in_workspace(id, because::splits_parts);
    residences_[id].seams = std::move(*seen);
  }

  void place_reshape(NodeId id) {
    const Node& node = graph_[id];
    const NodeId operand = node.operands[0];
    if (homes_[operand]) {
      const auto same_memory =
          reshaped(*homes_[operand], graph_[operand].type.shape, node.type.shape);
      if (same_memory) return share_home(id, *same_memory);
    }
    const std::optional<IndexMap> map = operand_map(graph_, node);
    if (!map) return keep_in_workspace(id, because::merges_axes);
    if (staged_.rows[operand].any() && !staged_.rows[id].any()) {
      return keep_in_workspace(id, because::rows_differ);
    }
    see_seams(id, *map);
  }

  void place_reduction(NodeId id) {
    const Node& node = graph_[id];
    if (form_of(node) == Form::row) return;
    keep_in_workspace(id, staged_.reasons[id]);
    if (form_of(node) != Form::beside_rows) return;

    const Shape& terms = graph_[node.operands[0]].type.shape;
    const std::int64_t rows = terms[axis_of(node)];
    const std::optional<Accumulators> accumulators = printer_.accumulators();
    if (!accumulators || printer_.keeps_accumulators(rows, terms[staged_.row_axis(node)])) return;
    homes_[id]->unfinished = {accumulators->used_by(rows), element_count(node.type.shape),
                              node.primitive->combine};
  }

  void place_barrier(NodeId id) {
    const Node& node = graph_[id];
    const std::optional<Location>& known = homes_[node.operands[0]];
    const bool serves =
        known && !known->unfinished &&
        (feeds_custom_kernel(node) ? !known->packed : is_dense_along_last(*known, node.type.shape));
    if (serves) return share_home(id, *known);
    keep_in_workspace(id, staged_.reasons[id]);
  }

  const StagedGraph& staged_;
  const Graph& graph_;
  const PlanRequest& request_;
  const Printer& printer_;
  const std::vector<bool>& cut_;
  std::vector<Reason> needed_whole_;
  Homes homes_;
  std::vector<Residence> residences_;
  /// For each node, how many launches its recomputation reaches back past. That is how often the
  /// depth rises along the chain of recomputed operands.
  std::vector<int> carries_;
};

}  // namespace

FoundHomes find_homes(const StagedGraph& staged, const PlanRequest& request, const Printer& printer,
                      const std::vector<bool>& cut, bool protect_inputs) {
  return HomeFinder(staged, request, printer, cut).run(protect_inputs);
}

}  // namespace dropjit::jit
