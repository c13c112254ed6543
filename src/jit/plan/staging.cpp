#include "jit/plan/staging.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <utility>

#include "jit/plan/index_map.hpp"
#include "jit/plan/merges.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

// The primitives that staging adds. It runs after the transforms, so they need no batching or
// derivative rules.
constexpr Primitive barrier{.name = "stored", .family = Family::barrier};
constexpr Primitive regroup{.name = "partials", .family = Family::reshape};
constexpr Primitive reorder{.name = "partials", .family = Family::view, .index_map = permutation};

std::size_t last_of(const Dims& axes) { return static_cast<std::size_t>(axes.back()); }

/// Whether some value's last axis may not run along memory.
bool may_be_transposed(const Graph& graph, const PlanRequest& request) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].primitive->index_map == permutation) return true;
  }
  return std::ranges::any_of(request.arguments, [](const Argument& argument) {
    const Tensor* tensor = argument.tensor();
    return tensor != nullptr && tensor->rank() > 1 && tensor->strides().back() != 1;
  });
}

class Stager {
 public:
  Stager(const Graph& traced, const PlanRequest& request, const Printer& printer)
      : traced_(traced),
        printer_(printer),
        fuse_(request.fuse),
        may_be_transposed_(may_be_transposed(traced, request)),
        live_(live_nodes(traced)),
        feeds_(traced.size()) {}

  StagedGraph run() {
    find_uses();
    staged_.graph.reserve(traced_.size() + traced_.size() / 4);
    const std::map<NodeId, Shape> unmerged = unmerged_shapes(traced_, live_);
    std::vector<NodeId> moved_to(traced_.size());
    for (NodeId id = 0; id < traced_.size(); ++id) {
      if (!live_[id]) continue;
      Node node = traced_[id];
      for (NodeId& operand : node.operands) {
        operand = moved_to[operand];
        if (const auto found = full_.find(operand); found != full_.end()) operand = found->second;
      }
      const auto other = unmerged.find(id);
      moved_to[id] = other != unmerged.end() ? stage_unmerged(std::move(node), other->second)
                                             : stage_node(std::move(node), feeds_[id]);
    }
    for (const NodeId id : traced_.inputs) staged_.graph.inputs.push_back(moved_to[id]);
    for (const NodeId id : traced_.outputs) staged_.graph.outputs.push_back(moved_to[id]);
    return std::move(staged_);
  }

 private:
  void find_uses() {
    for (const NodeId id : traced_.inputs) live_[id] = true;
    for (NodeId id = traced_.size(); id-- > 0;) {
      if (!live_[id]) continue;
      const Node& node = traced_[id];
      const bool feeds = node.family() == Family::pointwise || (rearranges(node) && feeds_[id]);
      for (const NodeId operand : node.operands) feeds_[operand] = feeds_[operand] || feeds;
      if (node.family() == Family::joint) {
        // All results of a joint node are kept, since they are found by their position after it.
        std::fill_n(live_.begin() + static_cast<std::ptrdiff_t>(id) + 1, traced_.result_count(id),
                    true);
      }
      if (node.family() != Family::reduce || !feeds_[id]) continue;
      const Shape& shape = traced_[node.operands[0]].type.shape;
      const Dims& axes = node.attributes.dims;
      if (axes.size() == 1 && is_row(shape, last_of(axes)) && !is_row_domain(shape)) {
        row_domains_.push_back(shape);
      }
    }
  }

  bool is_row(const Shape& shape, std::size_t axis) const {
    return fuse_ && axis + 1 == shape.size() && !is_too_long(shape);
  }

  bool is_too_long(const Shape& shape) const {
    const std::int64_t columns = shape.back();
    return columns > widest_row || printer_.has_too_few(element_count(shape) / columns, columns);
  }

  bool is_row_domain(const Shape& shape) const {
    return std::ranges::count(row_domains_, shape) != 0;
  }

  // These return copies, since adding a node may move the others in memory.
  RowReductions rows(NodeId id) const { return staged_.rows[id]; }
  Type type(NodeId id) const { return staged_.graph[id].type; }

  bool takes_costly_work(const Node& node) const {
    if (node.family() != Family::pointwise && node.family() != Family::cat && !rearranges(node)) {
      return false;
    }
    return node.primitive->costly ||
           std::ranges::any_of(node.operands, [&](NodeId each) -> bool { return costly_[each]; });
  }

  /// Whether a broadcast would repeat costly work so often that storing its operand with a separate
  /// launch is quicker. A value that is broadcast along the last axis does not count, since it is
  /// computed only once for each row anyway.
  bool repeats_costly_work(const Node& view) const {
    constexpr std::int64_t worth_a_launch = 1 << 16;
    const NodeId operand = view.operands[0];
    const std::int64_t distinct = element_count(type(operand).shape);
    const std::int64_t repeats = element_count(view.type.shape) - distinct;
    return costly_[operand] && repeats >= std::max(distinct, worth_a_launch) &&
           operand_map(staged_.graph, view)->axis.back() != IndexMap::nowhere;
  }

  NodeId add(Node node, RowReductions rows = {}, Reason reason = {}) {
    const NodeId id = staged_.graph.add(std::move(node));
    if (id == staged_.rows.size()) {
      costly_.push_back(takes_costly_work(staged_.graph[id]));
      staged_.rows.push_back(std::move(rows));
      staged_.reasons.push_back(reason);
    }
    return id;
  }

  NodeId stage_node(Node node, bool feeds) {
    switch (node.family()) {
      case Family::pointwise: return stage_pointwise(std::move(node));
      case Family::view:
      case Family::reshape: return stage_view(node);
      case Family::reduce: return stage_reduction(node, feeds);
      case Family::barrier: return add(node, {}, node.attributes.label);
      case Family::pack:
        if (rows(node.operands[0]).axis != node.type.shape.size() - 1) {
          node.operands[0] = stored(node.operands[0], because::rows_differ);
        }
        break;
      case Family::joint:
        for (NodeId& operand : node.operands) operand = for_custom_kernel(operand);
        break;
      case Family::input:
      case Family::constant:
      case Family::parameter:
      case Family::captured:
      case Family::iota:
      case Family::cat:
      case Family::unpack:
      case Family::result: break;
    }
    return add(std::move(node));
  }

  /// Finds the value beneath the chain of views that ends at `id`, applies `replace` to it, and
  /// rebuilds the views on the result. So if a broadcast is to be stored, only its operand takes
  /// memory.
  template <class Replace>
  NodeId beneath_views(NodeId id, Replace replace) {
    const auto is_view = [&](const Node& node) {
      return rearranges(node) && operand_map(staged_.graph, node);
    };
    std::vector<Node> views;
    for (; is_view(staged_.graph[id]); id = views.back().operands[0]) {
      views.push_back(staged_.graph[id]);
    }
    for (id = replace(id); !views.empty(); views.pop_back()) {
      views.back().operands[0] = id;
      id = add(views.back());
    }
    return id;
  }

  /// If computing `id` involves row reductions, returns a node that reads the same value from
  /// memory. Otherwise returns `id`.
  NodeId stored(NodeId id, Reason reason) {
    if (!rows(id).any()) return id;
    return beneath_views(id, [&](NodeId shown) {
      const Node node = staged_.graph[shown];
      return is_row_reduction(node) && !rows(node.operands[0]).any()
                 ? in_blocks(node, node.operands[0], last_of(node.attributes.dims), reason)
                 : add({&barrier, node.type, {shown}}, {}, reason);
    });
  }

  NodeId for_custom_kernel(NodeId id) {
    return beneath_views(id, [&](NodeId shown) {
      return add({&barrier, type(shown), {shown}, {.words = {1}}}, {}, because::custom_operand);
    });
  }

  /// Stages a pointwise node so that it is computed in the shape `unmerged`, and then reshaped.
  NodeId stage_unmerged(Node node, const Shape& unmerged) {
    for (NodeId& operand : node.operands) {
      const Node given = staged_.graph[operand];
      const bool was_so =
          given.family() == Family::reshape && type(given.operands[0]).shape == unmerged;
      operand = was_so ? given.operands[0]
                       : stage_view({&regroup, {given.type.dtype, unmerged}, {operand}});
    }
    const Type merged = std::exchange(node.type, {node.type.dtype, unmerged});
    return stage_view({&regroup, merged, {stage_pointwise(std::move(node))}});
  }

  NodeId stage_pointwise(Node node) {
    RowReductions all;
    for (NodeId& operand : node.operands) {
      const RowReductions& own = staged_.rows[operand];
      if (!own.any()) continue;
      std::vector<NodeId> both = united(all.nodes, own.nodes);
      const bool agrees = !all.any() || (all.width == own.width && all.axis == own.axis);
      if (agrees && both.size() <= max_row_reductions) {
        all = {std::move(both), own.width, own.axis};
      } else {
        operand = stored(operand, agrees ? because::too_many_row_reductions : because::rows_differ);
      }
    }
    return add(std::move(node), std::move(all));
  }

  NodeId stage_view(Node node) {
    if (!rows(node.operands[0]).any()) {
      if (repeats_costly_work(node)) {
        const NodeId operand = node.operands[0];
        node.operands[0] =
            add({&barrier, type(operand), {operand}}, {}, because::costly_and_repeated);
      }
      return add(node);
    }
    if (const std::optional<RowReductions> seen = rows_through(node)) return add(node, *seen);
    // A reshape needs no barrier: the schedule stores it, straight into an output if possible.
    if (node.family() == Family::view) {
      node.operands[0] = stored(node.operands[0], because::rows_differ);
    }
    return add(node);
  }

  /// The row reductions of a view's operand, in terms of the view's axes. Returns nothing if a
  /// kernel over the view could not run along those rows, or would waste much work.
  std::optional<RowReductions> rows_through(const Node& view) const {
    const std::optional<IndexMap> map = operand_map(staged_.graph, view);
    if (!map) return std::nullopt;
    const Shape& shape = view.type.shape;
    RowReductions seen = rows(view.operands[0]);
    if (seen.axis) {
      const auto along = std::ranges::find(map->axis, static_cast<std::int64_t>(*seen.axis));
      if (along == map->axis.end()) return std::nullopt;
      seen.axis = static_cast<std::size_t>(along - map->axis.begin());
      return shape[*seen.axis] == seen.width ? std::optional(seen) : std::nullopt;
    }
    if (!shape.empty() && shape.back() == seen.width && map->axis.back() == IndexMap::nowhere) {
      seen.axis = shape.size() - 1;
      return seen;
    }
    const bool repeats = element_count(shape) > element_count(type(view.operands[0]).shape);
    const bool has_room = shape.size() < max_rank || shape.back() == 1;
    return !repeats && has_room ? std::optional(seen) : std::nullopt;
  }

  /// Stages a reduction. With several axes, the innermost is first reduced in blocks. The blocks'
  /// results and the other reduced axes are then merged into one axis, which is reduced in turn.
  NodeId stage_reduction(const Node& node, bool feeds) {
    const Dims& axes = node.attributes.dims;
    if (axes.size() == 1) {
      // Even if no pointwise work uses the result, a row reduction can share a kernel with the work
      // that computes its terms, or with other row reductions over the same shape.
      const Node& terms = staged_.graph[node.operands[0]];
      const bool fuses =
          feeds || is_row_domain(terms.type.shape) ||
          (terms.family() == Family::pointwise && terms.type.shape.back() > block_terms);
      return along(node, node.operands[0], last_of(axes), fuses);
    }

    NodeId partials = blocks_of(node, node.operands[0], last_of(axes), because::several_axes);
    // Pairwise sums must not depend on the block size. So each row is reduced until it has a power
    // of two of partial sums: once the axes are merged, no pair then spans two unfinished rows.
    while (!printer_.accumulators() &&
           !std::has_single_bit(static_cast<std::uint64_t>(type(partials).shape[last_of(axes)]))) {
      partials = blocks_of(node, partials, last_of(axes), because::several_axes);
    }
    const auto is_reduced = [&](std::int64_t axis) { return std::ranges::count(axes, axis) != 0; };
    Dims order = counting(node.type.shape.size());
    std::stable_partition(order.begin(), order.begin() + axes.back(), std::not_fn(is_reduced));
    const Shape from = type(partials).shape;
    Shape reordered;
    Shape merged;
    std::int64_t terms = 1;
    for (const std::int64_t axis : order) {
      reordered.push_back(from[static_cast<std::size_t>(axis)]);
      merged.push_back(is_reduced(axis) ? 1 : reordered.back());
      if (is_reduced(axis)) terms *= reordered.back();
    }
    merged[last_of(axes)] = terms;

    const DType dtype = node.type.dtype;
    if (!std::ranges::is_sorted(order)) {
      partials = add({&reorder, {dtype, reordered}, {partials}, {.dims = order}});
    }
    partials = add({&regroup, {dtype, merged}, {partials}});
    return stage_view({&regroup, node.type, {along(node, partials, last_of(axes), feeds)}});
  }

  /// Reduces `x` along all of `axis`, with the operation of `like`. This is a row reduction if one
  /// is possible, and if it is `wanted` or `x` already has row reductions along `axis`.
  NodeId along(const Node& like, NodeId x, std::size_t axis, bool wanted) {
    const bool fuses = is_row(type(x).shape, axis) && (wanted || rows(x).axis == axis);
    if (!fuses) return in_blocks(like, x, axis, why_in_blocks(type(x).shape, axis));
    if (rows(x).nodes.size() == max_row_reductions) {
      full_.emplace(x, stored(x, because::too_many_row_reductions));
    }
    if (rows(x).axis != axis || full_.contains(x)) x = stored(x, because::rows_differ);

    const NodeId id = add(reduction(like, x, axis, Form::row, 0));
    staged_.rows[id] = {united(rows(x).nodes, {id}), type(x).shape[axis]};
    return id;
  }

  Reason why_in_blocks(const Shape& shape, std::size_t axis) const {
    if (!fuse_) return because::fusion_is_off;
    if (axis + 1 != shape.size()) return because::not_last_axis;
    return is_too_long(shape) ? because::row_too_long : because::reduced_in_blocks;
  }

  NodeId in_blocks(const Node& like, NodeId x, std::size_t axis, Reason reason) {
    while (type(x).shape[axis] > 1) x = blocks_of(like, x, axis, reason);
    return x;
  }

  /// One round of a reduction: stores a result for each block of `x` along `axis`.
  NodeId blocks_of(const Node& like, NodeId x, std::size_t axis, Reason reason) {
    const Shape shape = type(x).shape;
    const RowReductions own = rows(x);
    if (own.axis == axis && is_row(shape, axis) && shape[axis] <= block_terms &&
        own.nodes.size() < max_row_reductions) {
      return stored(along(like, x, axis, true), reason);
    }
    if (!own.axis || own.axis == axis) x = stored(x, reason);
    // Even if `x` has no row reductions, this round should share its pass over the data with any
    // row reductions over the same shape.
    const bool is_last = axis + 1 == shape.size();
    Round round{.elements = element_count(shape), .terms = shape[axis]};
    if (rows(x).any() || (!is_last && is_row_domain(shape))) {
      round.row = rows(x).any() ? rows(x).width : shape.back();
      const std::int64_t block = printer_.block(round);
      if (block > 1) return add(reduction(like, x, axis, Form::beside_rows, block), {}, reason);
      x = stored(x, reason);
      round.row = 0;
    }
    round.is_contiguous = is_last && !may_be_transposed_;
    return add(reduction(like, x, axis, Form::blocks, printer_.block(round)), {}, reason);
  }

  Node reduction(const Node& like, NodeId x, std::size_t axis, Form form,
                 std::int64_t block) const {
    Shape shape = type(x).shape;
    shape[axis] = form == Form::row ? 1 : divide_up(shape[axis], block);
    return {like.primitive,
            {like.type.dtype, shape},
            {x},
            {.dims = {static_cast<std::int64_t>(axis)},
             .words = {static_cast<std::uint64_t>(form), static_cast<std::uint64_t>(block)}}};
  }

  const Graph& traced_;
  const Printer& printer_;
  bool fuse_;
  bool may_be_transposed_;
  std::vector<bool> live_;
  std::vector<bool> feeds_;         ///< Whether pointwise work uses a node, or a view of it.
  std::vector<bool> costly_;        ///< Whether recomputing a staged node takes a costly primitive.
  std::vector<Shape> row_domains_;  ///< The shapes that row reductions run over.
  /// Maps each value that has reached `max_row_reductions` to its copy in memory. Later users read
  /// the copy, and so start with no row reductions.
  std::map<NodeId, NodeId> full_;
  StagedGraph staged_;
};

}  // namespace

StagedGraph stage(const Graph& graph, const PlanRequest& request, const Printer& printer) {
  return Stager(graph, request, printer).run();
}

std::vector<NodeId> united(const std::vector<NodeId>& a, const std::vector<NodeId>& b) {
  std::vector<NodeId> both;
  both.reserve(a.size() + b.size());
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

}  // namespace dropjit::jit
