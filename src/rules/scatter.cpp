#include "rules/scatter.hpp"

#include <dropjit/operations.hpp>

#include <algorithm>
#include <map>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/linear.hpp"

namespace dropjit::rules {
namespace {

using namespace jit;

void add_to(Value& total, const Value& term) { total = total.defined() ? total + term : term; }

/// `scatter` for parts that lie along one axis, and have a step of 1.
Value place_runs(std::vector<Part> parts, const Shape& shape) {
  const std::size_t axis = parts[0].axis;
  const DType dtype = parts[0].value.dtype();
  const auto fill = [&](Values& layer, std::int64_t extent) {
    if (extent > 0) layer.push_back(zeros(dtype, replaced(shape, axis, extent)));
  };

  // Sort the parts into layers, within which they do not overlap. Each part joins the layer that
  // ends first if it fits there, and otherwise starts a new layer.
  std::ranges::stable_sort(parts, {}, &Part::start);
  std::multimap<std::int64_t, Values> layers_by_end;
  for (const Part& part : parts) {
    if (layers_by_end.empty() || layers_by_end.begin()->first > part.start) {
      layers_by_end.emplace(0, Values());
    }
    auto layer = layers_by_end.extract(layers_by_end.begin());
    fill(layer.mapped(), part.start - layer.key());
    layer.mapped().push_back(part.value);
    layer.key() = part.start + part.value.shape()[axis];
    layers_by_end.insert(std::move(layer));
  }

  Value total;
  for (auto& [end, layer] : layers_by_end) {
    fill(layer, shape[axis] - end);
    add_to(total, cat(layer, static_cast<std::int64_t>(axis)));
  }
  return total;
}

/// `scatter` for parts that lie along one axis, and share a step above 1. If that axis is reshaped
/// into rows of `step` elements, each part lies in one column.
Value place_columns(const std::vector<Part>& parts, const Shape& shape) {
  const std::size_t axis = parts[0].axis;
  const std::int64_t step = parts[0].step;
  if (shape.size() == max_rank) {
    fail("slice: the gradient of a step of {} takes one more axis, past the limit of {}", step,
         max_rank);
  }
  const std::int64_t rows = divide_up(shape[axis], step);
  const Shape column_shape = replaced(shape, axis, rows);
  const auto dim = static_cast<std::int64_t>(axis);

  std::map<std::int64_t, std::vector<Part>> by_column;
  for (const Part& part : parts) {
    by_column[part.start % step].push_back({part.value, axis, part.start / step});
  }
  std::vector<Part> columns;
  columns.reserve(by_column.size());
  for (const auto& [column, runs] : by_column) {
    columns.push_back({unsqueeze(place_runs(runs, column_shape), dim + 1), axis + 1, column});
  }
  const Value table = place_runs(columns, inserted(column_shape, axis + 1, step));
  const std::int64_t full_rows = shape[axis] / step;
  Values runs = {
      reshape(narrow(table, dim, 0, full_rows), replaced(shape, axis, full_rows * step))};
  if (full_rows < rows) {
    runs.push_back(
        squeeze(narrow(narrow(table, dim, full_rows, 1), dim + 1, 0, shape[axis] % step), dim));
  }
  return cat(runs, dim);
}

}  // namespace

Value scatter(const std::vector<Part>& parts, const Shape& shape) {
  std::map<std::pair<std::size_t, std::int64_t>, std::vector<Part>> alike;
  for (const Part& part : parts) alike[{part.axis, part.step}].push_back(part);
  Value total;
  for (const auto& [kind, group] : alike) {
    add_to(total, kind.second == 1 ? place_runs(group, shape) : place_columns(group, shape));
  }
  return total;
}

}  // namespace dropjit::rules
