#pragma once

// A `cat` need not be stored to be used, since each of its parts is just a view of one operand.
// Work that uses a `cat` is cut at the *seams* between the parts, into jobs that each read one
// operand.

#include <optional>
#include <set>
#include <vector>

#include "jit/plan/staging.hpp"

namespace dropjit::jit {

/// A rectangular range of a value's indices.
struct Window {
  Dims start;
  Shape shape;
};

/// The window that covers all of `shape`.
Window whole(const Shape& shape);

/// A value's seams: the indices at which its computation switches to another part of a `cat`.
class Seams {
 public:
  /// Adds a seam just before `index` along `axis`.
  void add(std::size_t axis, std::int64_t index) { places_.emplace(axis, index); }
  /// Adds the seams of another value, shifted by `offset` along `axis`.
  void add(const Seams& others, std::size_t axis = 0, std::int64_t offset = 0);

  /// The seams as they appear in a view with this `map` and `shape`. Returns nothing if a reshape
  /// splits an axis so that a seam does not fall between two indices of the outer new axis.
  std::optional<Seams> through(const IndexMap& map, const Shape& shape) const;

  /// The windows that the seams cut a value of `shape` into.
  std::vector<Window> windows(const Shape& shape) const;
  /// Whether there are few enough windows for each to get its own copy of the work on the value.
  bool are_few() const;

 private:
  std::set<std::pair<std::size_t, std::int64_t>> places_;
};

/// For each `cat`, the reason why it must be stored whole and cannot be cut at its seams. Empty if
/// it can be cut.
std::vector<Reason> why_needed_whole(const StagedGraph& staged);

/// Where each operand of a `cat` starts along its axis.
std::vector<std::int64_t> part_starts(const Graph& graph, const Node& cat);

}  // namespace dropjit::jit
