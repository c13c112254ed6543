#include "jit/plan/fusion.hpp"

#include <algorithm>
#include <map>

#include "jit/tensor/shapes.hpp"
#include "jit/text.hpp"

namespace dropjit::jit {
namespace {

class Fuser {
 public:
  Fuser(const Graph& graph, const Group& group, const Schedule& schedule,
        const PlanRequest& request)
      : graph_(graph), group_(group), schedule_(schedule), request_(request) {}

  Fusion run() {
    fusion_.domain = group_.domain;
    fusion_.varies_key.resize(group_.domain.shape.size());
    for (const Job& job : group_.jobs) add_result(job);
    // A list rather than recursion, which a long chain of operations would take too deep.
    for (std::size_t term = 0; term < fusion_.terms.size(); ++term) expand(term);
    sort_terms();
    return std::move(fusion_);
  }

 private:
  void add_result(const Job& job) {
    const Domain& domain = group_.domain;
    const Shape& shape = graph_[job.node].type.shape;
    const bool per_row = shape != domain.shape;
    IndexMap here = identity_map(domain.shape);
    if (per_row) {
      here.axis[*domain.row] = IndexMap::nowhere;
      here.step[*domain.row] = 0;
      here.start = filled(shape.size(), 0);
    }
    Access access{per_row ? Access::Kind::row_store : Access::Kind::store,
                  offset_of(here, job.destination.strides), job.destination};
    if (job.reduction) {
      access.kind = Access::Kind::partials;
      if (domain.shape[*domain.reduced] <= block_terms) access.offset.strides[*domain.reduced] = 0;
    }
    fusion_.results.push_back({request(job.node, here), add_access(access),
                               job.reduction ? graph_[*job.reduction].primitive : nullptr});
  }

  /// Where a node is read from in this kernel, unless it is computed here.
  std::optional<Location> source_of(NodeId id) const {
    const auto recomputes = [&](const Job& job) { return job.node == id && job.recompute; };
    if (std::ranges::none_of(group_.jobs, recomputes)) return schedule_.homes[id];
    if (graph_[id].family() != Family::input) return std::nullopt;

    // An argument that is being copied out of an output's way.
    const std::size_t index = graph_.input_index(id);
    const Tensor& tensor = *request_.arguments[index].tensor();
    return Location{{Word::Source::argument, index}, tensor.dtype(), tensor.strides()};
  }

  /// The term for `id` at `index`, looking through views.
  std::size_t request(NodeId id, IndexMap index) {
    while (!schedule_.homes[id] &&
           (graph_[id].family() == Family::view || graph_[id].family() == Family::reshape)) {
      index = compose(index, *operand_map(graph_, graph_[id]));
      id = graph_[id].operands[0];
    }
    std::vector<std::size_t>& known = terms_of_[id];
    for (const std::size_t term : known) {
      if (indices_[term] == index) return term;
    }
    if (fusion_.terms.size() == max_nodes) {
      fail("{}: one of its kernels is past the limit of {} operations", request_.name, max_nodes);
    }
    known.push_back(fusion_.terms.size());
    fusion_.terms.push_back({id});
    indices_.push_back(index);
    return known.back();
  }

  void expand(std::size_t term) {
    IndexMap index = indices_[term];
    const NodeId id = fusion_.terms[term].node;
    const Node& node = graph_[id];
    if (is_key(node.type.dtype)) {
      for (std::size_t axis = 0; axis < index.axis.size(); ++axis) {
        if (index.axis[axis] != IndexMap::nowhere) fusion_.varies_key[axis] = true;
      }
    }
    if (const std::optional<Location> source = source_of(id)) {
      fusion_.terms[term].access =
          add_access({Access::Kind::load, offset_of(index, source->strides), *source});
    } else if (node.family() == Family::iota) {
      fusion_.terms[term].access =
          add_access({Access::Kind::iota, offset_of(index, node.attributes.dims)});
    } else {
      if (is_row_reduction(node)) {
        index.axis[*group_.domain.row] = node.attributes.dims[0];
        index.step[*group_.domain.row] = 1;
      }
      for (const NodeId operand : node.operands) {
        const std::size_t used = request(operand, index);
        fusion_.terms[term].operands.push_back(used);
      }
    }
  }

  std::size_t add_access(const Access& access) {
    fusion_.accesses.push_back(access);
    return fusion_.accesses.size() - 1;
  }

  /// Into the graph's order, in which operands come first.
  void sort_terms() {
    std::vector<Term> sorted;
    std::vector<std::size_t> moved_to(fusion_.terms.size());
    for (const auto& [id, terms] : terms_of_) {
      for (const std::size_t term : terms) {
        moved_to[term] = sorted.size();
        sorted.push_back(std::move(fusion_.terms[term]));
        for (std::size_t& operand : sorted.back().operands) operand = moved_to[operand];
      }
    }
    for (Result& result : fusion_.results) result.term = moved_to[result.term];
    fusion_.terms = std::move(sorted);
  }

  const Graph& graph_;
  const Group& group_;
  const Schedule& schedule_;
  const PlanRequest& request_;
  Fusion fusion_;
  std::vector<IndexMap> indices_;  ///< Of each term.
  std::map<NodeId, std::vector<std::size_t>> terms_of_;
};

}  // namespace

Fusion fuse(const Graph& graph, const Group& group, const Schedule& schedule,
            const PlanRequest& request) {
  return Fuser(graph, group, schedule, request).run();
}

}  // namespace dropjit::jit
