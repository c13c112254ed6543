#pragma once

#include <optional>
#include <vector>

#include "jit/plan/index_map.hpp"
#include "jit/plan/plan.hpp"

namespace dropjit::jit {

/// Describes a reduction whose accumulators have not been combined yet. Memory holds `count`
/// accumulators, `stride` elements apart, and each has the shape of the whole value.
struct Unfinished {
  std::int64_t count = 1;
  std::int64_t stride = 0;
  Op combine = Op::add;
};

/// A place in memory for each element of a value.
struct Location {
  Word address;
  DType dtype = DType::float32;  ///< As stored. In the workspace, 16-bit floats stay float32.
  Strides strides;               ///< Keys have an extra stride, between their two words.
  bool packed = false;           ///< Booleans are packed into bits, which the strides count.
  std::optional<Unfinished> unfinished{};  ///< If set, each reader combines the accumulators.
  std::int64_t start = 0;                  ///< The offset of the first element. It is 0 for a home.
};

/// For each node, where to read it. A node with no home is recomputed wherever it is used.
using Homes = std::vector<std::optional<Location>>;

/// The location of one of the caller's tensors.
Location locate(Word::Source source, std::size_t index, const Tensor& tensor);

/// The same memory viewed with shape `to` instead of `from`, if strides can express that.
std::optional<Location> reshaped(Location location, const Shape& from, const Shape& to);

/// Where the operand of `view` must be written for the view to appear at `location`, if the view
/// only permutes axes.
std::optional<Location> unpermuted(const Location& location, const Node& view);

/// The part of `location` that starts at `index` along `axis`.
Location advanced(Location location, std::size_t axis, std::int64_t index);

/// The offset of the element at `index`.
Affine offset_of(const IndexMap& index, const Location& location);

/// Views a location of bytes as packed booleans, eight to a byte along the last axis.
Location as_bits(Location location);

bool is_dense_along_last(const Location& location, const Shape& shape);

}  // namespace dropjit::jit
