#pragma once

#include <optional>
#include <vector>

#include "jit/plan/index_map.hpp"
#include "jit/plan/plan.hpp"

namespace dropjit::jit {

/// The accumulators of an unfinished reduction, each a copy of the whole value.
struct Unfinished {
  std::int64_t count = 1;
  std::int64_t stride = 0;
  Op combine = Op::add;
};

/// A place in memory for each element of a value.
struct Location {
  Word address;
  DType dtype = DType::float32;  ///< As stored. In the workspace, 16-bit floats stay float32.
  Strides strides;               ///< For keys, with one more for the step between the two words.
  bool packed = false;           ///< Booleans as bits. The strides then count bits.
  std::optional<Unfinished> unfinished{};  ///< Whoever reads such a value finishes it.
  std::int64_t start = 0;  ///< The offset of the first element. That of a home is 0.
};

/// For each node, where to read it. A node with no home is recomputed wherever it is used.
using Homes = std::vector<std::optional<Location>>;

/// Where a tensor of the caller's is.
Location locate(Word::Source source, std::size_t index, const Tensor& tensor);

/// The same memory under another shape, if strides can say so.
std::optional<Location> reshaped(Location location, const Shape& from, const Shape& to);

/// Where the operand of `view` must be written for the view to appear at `location`, if the view
/// only permutes axes.
std::optional<Location> unpermuted(const Location& location, const Node& view);

/// The part of `location` from `index` on along `axis`.
Location advanced(Location location, std::size_t axis, std::int64_t index);

/// The offset of the element at `index`.
Affine offset_of(const IndexMap& index, const Location& location);

/// Bytes seen as bits.
Location as_bits(Location location);

bool is_dense_along_last(const Location& location, const Shape& shape);

}  // namespace dropjit::jit
