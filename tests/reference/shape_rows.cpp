// The catalogue's rows for the operations that rearrange, split and join tensors.

#include <algorithm>
#include <utility>

#include "reference/rows.hpp"

namespace reference {
namespace {

namespace dj = dropjit;

Settings wider_shape(Random& random, const Shape& shape) {
  Shape wider = shape;
  if (random.one_in(2)) wider.insert(wider.begin(), 1);
  for (std::int64_t& extent : wider) {
    if (extent == 1) extent = random.pick({1, 2, 3, 9});
  }
  return {wider};
}

/// Merges and splits a few axes.
Settings regrouped_shape(Random& random, const Shape& shape) {
  Shape result;
  for (const std::int64_t extent : shape) {
    const std::int64_t factor = random.pick({1, 2, 2, 3, 4, 8});
    if (!result.empty() && random.one_in(2)) {
      result.back() *= extent;
    } else if (extent % factor == 0) {
      result.insert(result.end(), {extent / factor, factor});
    } else {
      result.push_back(extent);
    }
  }
  if (random.one_in(4)) std::ranges::reverse(result);
  if (count(result) > 0 && !result.empty() && random.one_in(3)) result[0] = -1;
  return {result};
}

Array reshape(In x, With settings) {
  Shape shape = settings.dims;
  if (!shape.empty() && shape[0] == -1) shape[0] = count(x[0].shape) / -count(shape);
  return {x[0].dtype, shape, x[0].elements};
}

Settings any_index(Random& random, const Shape& shape) {
  require(!shape.empty() && shape[0] > 0);
  return {{random.from_either_end(random.below(shape[0]), shape[0])}};
}

std::int64_t any_axis(Random& random, std::size_t rank) {
  require(rank > 0);
  return random.from_either_end(random.below(static_cast<std::int64_t>(rank)), rank);
}

std::int64_t extent_along(const Shape& shape, std::int64_t dim) {
  return shape[axis_of(dim, shape.size())];
}

/// The elements from `start` on along `dim`, `step` apart, that come before `end`.
Array run_along(const Array& x, std::int64_t dim, std::int64_t start, std::int64_t end,
                std::int64_t step = 1) {
  const std::size_t axis = axis_of(dim, x.shape.size());
  Array result{x.dtype, x.shape};
  result.shape[axis] = 0;
  for (std::int64_t at = start; step > 0 ? at < end : at > end; at += step) ++result.shape[axis];
  Shape strides = row_major(x.shape);
  const std::int64_t first = start * std::exchange(strides[axis], strides[axis] * step);
  for (const std::int64_t at : offsets(result.shape, strides, first))
    result.elements.push_back(x.elements[at]);
  return result;
}

/// An axis, a start, an end and a step. The bounds may count from the end, or lie past it.
Settings any_slice(Random& random, const Shape& shape) {
  const std::int64_t dim = any_axis(random, shape.size());
  const std::int64_t extent = extent_along(shape, dim);
  // The gradient of a slice with a longer step needs one more axis, so high ranks use a step of 1.
  const std::int64_t step = shape.size() < 9 ? random.pick({1, 1, 2, 2, 3, 5, -1, -2}) : 1;
  const std::int64_t low =
      random.pick<std::int64_t>({0, 0, 1, extent / 2, -extent / 2 - 1, -extent - 2});
  const std::int64_t high = random.pick<std::int64_t>({extent, extent + 2, -1, extent / 2 + 1});
  return {{dim, step > 0 ? low : high, step > 0 ? high : low, step}};
}

Array sliced(In x, With settings) {
  const std::int64_t extent = extent_along(x[0].shape, settings.dims[0]);
  const std::int64_t step = settings.dims[3];
  const auto inside = [&](std::int64_t bound) {
    if (bound < -extent) return std::int64_t{step > 0 ? 0 : -1};
    if (bound >= extent) return step > 0 ? extent : extent - 1;
    return bound < 0 ? bound + extent : bound;
  };
  return run_along(x[0], settings.dims[0], inside(settings.dims[1]), inside(settings.dims[2]),
                   step);
}

/// An axis, and the start and the end of a run along it.
Settings any_run(Random& random, const Shape& shape) {
  const std::int64_t dim = any_axis(random, shape.size());
  const std::int64_t extent = extent_along(shape, dim);
  const std::int64_t start = random.below(extent / 2 + 1);
  return {{dim, start, extent - random.below((extent - start) / 2 + 1)}};
}

/// An axis, the start and the end of one chunk, the number of chunks, and that chunk's index.
Settings any_chunk(Random& random, const Shape& shape) {
  const std::int64_t dim = any_axis(random, shape.size());
  const std::int64_t extent = extent_along(shape, dim);
  const std::int64_t chunks = random.pick({1, 2, 2, 3, 4});
  const std::int64_t size = (extent + chunks - 1) / chunks;
  const std::int64_t which = extent == 0 ? chunks - 1 : random.below(extent) / size;
  return {{dim, which * size, std::min(which * size + size, extent), chunks, which}};
}

Array chosen_run(In x, With settings) {
  return run_along(x[0], settings.dims[0], settings.dims[1], settings.dims[2]);
}

Settings a_few_axes(Random& random, const Shape& shape) {
  Settings settings = any_order(random, shape);
  settings.dims.resize(std::min<std::size_t>(shape.size(), random.pick({1, 1, 2, 3})));
  return settings;
}

Array flipped(In x, With settings) {
  Array y = x[0];
  for (const std::int64_t dim : settings.dims)
    y = run_along(y, dim, extent_along(y.shape, dim) - 1, -1, -1);
  return y;
}

Array transposed(In x, With settings) {
  Shape order(x[0].shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis_of(settings.dims[0], order.size())],
            order[axis_of(settings.dims[1], order.size())]);
  return permute(x[0], order);
}

Array squeezed(In x, With settings) {
  Array y = x[0];
  for (const std::int64_t dim : settings.dims) {
    if (extent_along(y.shape, dim) == 1) y.shape[axis_of(dim, y.shape.size())] = -1;
  }
  std::erase(y.shape, -1);
  return y;
}

Settings any_new_axis(Random& random, const Shape& shape) {
  return {{any_axis(random, shape.size() + 1)}};
}

Array unsqueezed(Array x, std::int64_t dim) {
  x.shape.insert(x.shape.begin() + static_cast<std::ptrdiff_t>(axis_of(dim, x.shape.size() + 1)),
                 1);
  return x;
}

Array joined(In parts, std::int64_t dim) {
  const std::size_t axis = axis_of(dim, parts[0].shape.size());
  Array result{result_type(parts), parts[0].shape};
  result.shape[axis] = 0;
  for (const Array& part : parts) {
    require(!part.host && part.shape.size() == result.shape.size());
    for (std::size_t other = 0; other < part.shape.size(); ++other) {
      require(other == axis || part.shape[other] == result.shape[other]);
    }
    result.shape[axis] += part.shape[axis];
  }
  const std::int64_t blocks =
      count({result.shape.begin(), result.shape.begin() + static_cast<std::ptrdiff_t>(axis)});
  const Arrays alike = promoted(parts, result.dtype);
  for (std::int64_t block = 0; block < blocks; ++block) {
    for (const Array& part : alike) {
      const std::int64_t size = count(part.shape) / blocks;
      const auto first = part.elements.begin() + block * size;
      result.elements.insert(result.elements.end(), first, first + size);
    }
  }
  return result;
}

Array stacked(In x, With settings) {
  require(x[0].shape == x[1].shape);
  return joined({unsqueezed(x[0], settings.dims[0]), unsqueezed(x[1], settings.dims[0])},
                settings.dims[0]);
}

/// Interleaves the elements of the two operands along the last axis.
Array interleaved(In x, With) {
  require(!x[0].shape.empty() && x[0].shape.size() < 9);
  Array y = stacked(x, {{-1}});
  y.shape.pop_back();
  y.shape.back() *= 2;
  return y;
}

dj::Value trace_interleaving(Traced x, With) {
  dj::Shape shape = x[0].shape();
  shape[shape.size() - 1] *= 2;
  return dj::reshape(dj::stack(x, -1), shape);
}

/// Puts a slice of `x[1]` between the two ends of `x[0]`, which swap places. The parts differ in
/// size, and the result has the operands' shape.
Array spliced(In x, With settings) {
  require(x[0].shape == x[1].shape);
  const std::int64_t dim = settings.dims[0];
  return joined({run_along(x[0], dim, settings.dims[2], extent_along(x[0].shape, dim)),
                 chosen_run({x[1]}, settings), run_along(x[0], dim, 0, settings.dims[1])},
                dim);
}

dj::Value trace_splice(Traced x, With settings) {
  const std::int64_t dim = settings.dims[0];
  return dj::cat({dj::slice(x[0], dim, settings.dims[2]),
                  dj::slice(x[1], dim, settings.dims[1], settings.dims[2]),
                  dj::slice(x[0], dim, {}, settings.dims[1])},
                 dim);
}

}  // namespace

std::vector<Operation> shape_rows() {
  using enum Kind;
  // clang-format off
  return {
      {"broadcast_to", {any}, [](In x, With s) { return broadcast(x[0], s.dims); },
       [](Traced x, With s) { return dj::broadcast_to(x[0], s.dims); }, wider_shape},
      {"reshape", {any}, reshape, [](Traced x, With s) { return dj::reshape(x[0], s.dims); },
       regrouped_shape},
      {"permute", {any}, [](In x, With s) { return permute(x[0], s.dims); },
       [](Traced x, With s) { return dj::permute(x[0], dj::Dims(s.dims)); }, any_order},
      {"index", {any},
       [](In x, With s) { return slice(x[0], 0, (s.dims[0] + x[0].shape[0]) % x[0].shape[0]); },
       [](Traced x, With s) { return x[0][s.dims[0]]; }, any_index},
      {"transpose", {any}, transposed,
       [](Traced x, With s) { return dj::transpose(x[0], s.dims[0], s.dims[1]); },
       [](Random& random, const Shape& shape) {
         return Settings{{any_axis(random, shape.size()), any_axis(random, shape.size())}};
       }},
      {"squeeze", {any}, squeezed, [](Traced x, With s) { return dj::squeeze(x[0], dj::Dims(s.dims)); }, a_few_axes},
      {"unsqueeze", {any}, [](In x, With s) { return unsqueezed(x[0], s.dims[0]); },
       [](Traced x, With s) { return dj::unsqueeze(x[0], s.dims[0]); }, any_new_axis},
      {"slice", {any}, sliced,
       [](Traced x, With s) { return dj::slice(x[0], s.dims[0], s.dims[1], s.dims[2], s.dims[3]); }, any_slice},
      {"narrow", {any}, chosen_run,
       [](Traced x, With s) { return dj::narrow(x[0], s.dims[0], s.dims[1], s.dims[2] - s.dims[1]); }, any_run},
      {"chunk", {any}, chosen_run,
       [](Traced x, With s) { return dj::chunk(x[0], s.dims[3], s.dims[0]).at(s.dims[4]); }, any_chunk},
      {"flip", {any}, flipped, [](Traced x, With s) { return dj::flip(x[0], dj::Dims(s.dims)); }, a_few_axes},
      {"cat", {number, number}, [](In x, With s) { return joined(x, s.dims[0]); },
       [](Traced x, With s) { return dj::cat(x, s.dims[0]); }, any_run},
      {"cat_of_slices", {number, number}, spliced, trace_splice, any_run},
      {"interleave", {number, number}, interleaved, trace_interleaving, any_new_axis},
      {"stack", {number, number}, stacked, [](Traced x, With s) { return dj::stack(x, s.dims[0]); }, any_new_axis},
  };
  // clang-format on
}

}  // namespace reference
