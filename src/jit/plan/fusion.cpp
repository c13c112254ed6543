#include "jit/plan/fusion.hpp"

#include <algorithm>
#include <forward_list>
#include <map>
#include <memory_resource>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

class Fuser {
 public:
  Fuser(const Graph& graph, const JobGroup& group, const Homes& homes, const PlanRequest& request,
        Sizes& sizes)
      : graph_(graph), group_(group), homes_(homes), request_(request), sizes_(sizes) {}

  Fusion run(bool may_stop) {
    fusion_.domain = group_.domain;
    fusion_.apart = group_.apart;
    fusion_.varies_key.resize(group_.domain.shape.size());
    for (const Job& job : group_.jobs) add_store(job);
    // A work list and not recursion, since a long chain of operations would overflow the stack.
    for (std::size_t fused = 0; fused < fusion_.nodes.size(); ++fused) {
      expand(fused);
      if (may_stop && !fusion_.size.fits()) return std::move(fusion_);
    }
    sort_nodes();
    return std::move(fusion_);
  }

 private:
  void add_store(const Job& job) {
    const Domain& domain = group_.domain;
    const Site site = result_site(domain, job);
    const bool per_row = job.window.shape != domain.shape;
    Access access{per_row ? Access::Kind::row_store : Access::Kind::store,
                  offset_of(site.index, job.destination), job.destination};
    if (job.reduction) {
      access.kind = Access::Kind::partials;
      if (domain.shape[*domain.reduced] <= domain.block) access.offset.strides[*domain.reduced] = 0;
    }
    fusion_.size += sizes_.of_access(domain.shape.size());
    fusion_.stores.push_back({request(site.node, keep(site.index)), add_access(access),
                              job.reduction ? graph_[*job.reduction].primitive : nullptr});
  }

  /// Where a node is read from in this kernel, unless it is computed here.
  std::optional<Location> source_of(NodeId id) const {
    const auto recomputes = [&](const Job& job) { return job.node == id && job.recompute; };
    if (std::ranges::none_of(group_.jobs, recomputes)) return homes_[id];
    if (graph_[id].family() != Family::input) return std::nullopt;

    // This kernel copies the argument before an output overwrites it, so it reads the original.
    const std::size_t index = graph_.input_index(id);
    const Tensor& tensor = *request_.arguments[index].tensor();
    return Location{{Word::Source::argument, index}, tensor.dtype(), tensor.strides()};
  }

  /// Finds or adds the fused node for node `id` at `index`, which points into `indices_`. It looks
  /// through views.
  std::size_t request(NodeId id, const IndexMap* index) {
    if (is_seen_through(graph_, homes_, id)) {
      Site site{id, *index};
      skip_views(graph_, homes_, site);
      id = site.node;
      index = keep(site.index);
    }
    const auto [first, last] = fused_of_.equal_range(id);
    for (auto known = first; known != last; ++known) {
      const IndexMap* other = index_of_[known->second];
      if (other == index || *other == *index) return known->second;
    }
    fused_of_.emplace_hint(last, id, fusion_.nodes.size());
    fusion_.nodes.push_back({id});
    index_of_.push_back(index);
    return fusion_.nodes.size() - 1;
  }

  /// Stores an index map, and returns a stable pointer to it. Maps are large, so fused nodes share
  /// them: most have the same map as their user, or as the view that was resolved just before.
  const IndexMap* keep(const IndexMap& index) {
    if (indices_.empty() || indices_.front() != index) indices_.push_front(index);
    return &indices_.front();
  }

  void expand(std::size_t fused) {
    const IndexMap& index = *index_of_[fused];
    const NodeId id = fusion_.nodes[fused].node;
    const Node& node = graph_[id];
    const std::size_t rank = index.axis.size();
    if (is_key(node.type.dtype)) {
      for (std::size_t axis = 0; axis < rank; ++axis) {
        if (index.axis[axis] != IndexMap::nowhere) fusion_.varies_key[axis] = true;
      }
    }
    if (const std::optional<Location> source = source_of(id)) {
      fusion_.size += sizes_.of_access(rank, source->unfinished.value_or(Unfinished{}).count);
      fusion_.nodes[fused].access =
          add_access({Access::Kind::load, offset_of(index, *source), *source});
      return;
    }
    fusion_.size += sizes_.of_node(id, rank);
    if (node.family() == Family::iota) {
      fusion_.nodes[fused].access =
          add_access({Access::Kind::iota, offset_of(index, node.attributes.dims)});
    }
    const IndexMap* inner =
        is_row_reduction(node) ? keep(operand_index(node, group_.domain, index)) : &index;
    std::vector<std::size_t> operands = node.operands;
    for (std::size_t& operand : operands) operand = request(operand, inner);
    fusion_.nodes[fused].operands = std::move(operands);
  }

  std::size_t add_access(const Access& access) {
    fusion_.accesses.push_back(access);
    return fusion_.accesses.size() - 1;
  }

  /// Sorts the fused nodes into the graph's order, in which operands come before their users.
  void sort_nodes() {
    std::vector<FusedNode> sorted;
    std::vector<std::size_t> moved_to(fusion_.nodes.size());
    sorted.reserve(fusion_.nodes.size());
    for (const auto& [id, fused] : fused_of_) {
      moved_to[fused] = sorted.size();
      sorted.push_back(std::move(fusion_.nodes[fused]));
      for (std::size_t& operand : sorted.back().operands) operand = moved_to[operand];
    }
    for (FusedStore& store : fusion_.stores) store.fused = moved_to[store.fused];
    fusion_.nodes = std::move(sorted);
  }

  const Graph& graph_;
  const JobGroup& group_;
  const Homes& homes_;
  const PlanRequest& request_;
  Sizes& sizes_;
  Fusion fusion_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::forward_list<IndexMap> indices_{&memory_};
  std::vector<const IndexMap*> index_of_;  ///< The index map of each fused node.
  std::pmr::multimap<NodeId, std::size_t> fused_of_{&memory_};
};

}  // namespace

Fusion fuse(const Graph& graph, const JobGroup& group, const Homes& homes,
            const PlanRequest& request, Sizes& sizes, bool may_stop) {
  Fusion fusion = Fuser(graph, group, homes, request, sizes).run(may_stop);
  fusion.draws_numbers = std::ranges::any_of(fusion.nodes, [&](const FusedNode& fused) {
    return graph[fused.node].primitive->draws && is_floating(graph[fused.node].type.dtype);
  });
  return fusion;
}

}  // namespace dropjit::jit
