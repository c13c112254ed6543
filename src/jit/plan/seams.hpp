#pragma once

// A `cat` need not be stored to be used. It is a view of one operand here and of another there, so
// work that uses it is cut at the seams into jobs that each see one operand.

#include <optional>
#include <set>
#include <vector>

#include "jit/plan/staging.hpp"

namespace dropjit::jit {

/// A box of a value's indices.
struct Window {
  Dims start;
  Shape shape;
};

/// All the indices of `shape`.
Window whole(const Shape& shape);

/// The places where the way to compute a value changes.
class Seams {
 public:
  /// One just before `index` along `axis`.
  void add(std::size_t axis, std::int64_t index) { places_.emplace(axis, index); }
  /// Those of a value that lies `offset` further along `axis`.
  void add(const Seams& others, std::size_t axis = 0, std::int64_t offset = 0);

  /// As a view of `shape` shows them. Nothing if they recur along one of its axes.
  std::optional<Seams> through(const IndexMap& map, const Shape& shape) const;

  /// The pieces that they cut a value of `shape` into.
  std::vector<Window> windows(const Shape& shape) const;
  /// Whether those are few enough for each to get its own copy of the work that uses the value.
  bool are_few() const;

 private:
  std::set<std::pair<std::size_t, std::int64_t>> places_;
};

/// For each `cat`, why some user cannot be cut at its seams. Empty if all can.
std::vector<Reason> why_needed_whole(const StagedGraph& staged);

/// Where each operand of a `cat` starts along its axis.
std::vector<std::int64_t> part_starts(const Graph& graph, const Node& cat);

}  // namespace dropjit::jit
