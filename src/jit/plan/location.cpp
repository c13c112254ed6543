#include "jit/plan/location.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {

Location locate(Word::Source source, std::size_t index, const Tensor& tensor) {
  return {{source, index}, tensor.dtype(), tensor.strides()};
}

std::optional<Location> reshaped(Location location, const Shape& from, const Shape& to) {
  const std::optional<Strides> strides = restride(from, location.strides, to);
  if (!strides) return std::nullopt;
  const bool of_keys = is_key(location.dtype);
  location.strides = of_keys ? inserted(*strides, to.size(), location.strides.back()) : *strides;
  return location;
}

std::optional<Location> unpermuted(const Location& location, const Node& view) {
  if (view.primitive->index_map != permutation) return std::nullopt;
  const Dims& axes = view.attributes.dims;
  Location result = location;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    result.strides[static_cast<std::size_t>(axes[axis])] = location.strides[axis];
  }
  return result;
}

Location advanced(Location location, std::size_t axis, std::int64_t index) {
  location.start += index * location.strides[axis];
  return location;
}

Affine offset_of(const IndexMap& index, const Location& location) {
  Affine offset = offset_of(index, location.strides);
  offset.start += location.start;
  return offset;
}

bool is_dense_along_last(const Location& location, const Shape& shape) {
  return shape.empty() || shape.back() == 1 || location.strides[shape.size() - 1] == 1;
}

Location as_bits(Location location) {
  for (std::int64_t& stride : location.strides) stride *= 8;
  location.strides[location.strides.size() - 1] = 1;
  location.start *= 8;
  location.dtype = DType::boolean;
  location.packed = true;
  return location;
}

}  // namespace dropjit::jit
