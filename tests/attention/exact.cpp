#include "attention/exact.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/stream.hpp"

namespace reference::attention {
namespace {

constexpr double hidden = -std::numeric_limits<double>::infinity();

/// The extent of the axis that has `after` others after it, or 1 if there is none.
std::int64_t extent(const Shape& shape, std::size_t after) {
  return after < shape.size() ? shape[shape.size() - 1 - after] : 1;
}

/// The broadcast of the leading axes of `inputs`, followed by `rows` and `columns`.
Shape joint_shape(std::initializer_list<Shape> inputs, std::int64_t rows, std::int64_t columns) {
  Shape shape = {rows, columns};
  const std::size_t rank = std::ranges::max(inputs, {}, &Shape::size).size();
  for (std::size_t after = 2; after < rank; ++after) {
    shape.insert(shape.begin(), 1);
    for (const Shape& input : inputs) {
      if (shape[0] == 1) shape[0] = extent(input, after);
    }
  }
  return shape;
}

Array zeros_like(const Array& x) {
  return {x.dtype, x.shape, std::vector<Element>(x.elements.size())};
}

/// One query of one head.
class Query {
 public:
  /// `number` is the index of this query's row among all the rows of the result.
  Query(const Problem& problem, std::int64_t number)
      : key_size(problem.q.shape.back()),
        value_size(problem.v.shape.back()),
        keys(extent(problem.k.shape, 1)),
        result(number * value_size),
        problem_(problem),
        shape_(result_shape(problem)),
        number_(number),
        q_(start(problem.q.shape, 1)),
        k_(start(problem.k.shape, 2)),
        v_(start(problem.v.shape, 2)),
        mask_(problem.mask ? start(problem.mask->shape, 1) : 0) {
    scale = problem.scale ? of_head(*problem.scale)
                          : 1 / std::sqrt(std::max<std::int64_t>(key_size, 1));
    const Shape scores = joint_shape({problem.q.shape, problem.k.shape}, extent(shape_, 1), keys);
    const Shape offset = problem.offset.value_or(Shape(scores.size(), 0));
    const std::int64_t query = number % extent(shape_, 1);
    weigh(problem.is_causal ? extent(offset, 1) + query - offset.back() : keys);
    draw(scores, offset);
  }

  // Where an element lies in each input.
  std::int64_t q(std::int64_t element) const { return q_ + element; }
  std::int64_t k(std::int64_t key, std::int64_t element) const {
    return k_ + key * key_size + element;
  }
  std::int64_t v(std::int64_t key, std::int64_t element) const {
    return v_ + key * value_size + element;
  }
  std::int64_t mask(std::int64_t key) const {
    return mask_ + key % extent(problem_.mask->shape, 0);
  }

  double product(const Array& queries, const Array& all_keys, std::int64_t key) const {
    double sum = 0;
    for (std::int64_t e = 0; e < key_size; ++e) {
      sum += queries.elements[q(e)].real * all_keys.elements[k(key, e)].real;
    }
    return scale * sum;
  }

  /// Turns a change of each score into that of each weight. The softmax's Jacobian is symmetric,
  /// so this also takes cotangents the other way.
  void through_softmax(std::vector<double>& changes) const {
    const double mean = std::inner_product(weights.begin(), weights.end(), changes.begin(), 0.0);
    for (std::int64_t j = 0; j < keys; ++j) changes[j] = weights[j] * (changes[j] - mean);
  }

  std::int64_t key_size;
  std::int64_t value_size;
  std::int64_t keys;
  std::int64_t result;  ///< Where this query's row of the result starts.
  double scale = 0;
  std::vector<double> weights;  ///< The softmax of the scores, before dropout.
  std::vector<double> factors;  ///< What dropout multiplies each weight by.

 private:
  /// This query's index along the axis of `shape` that has `after` axes after it. The axis may
  /// broadcast, or have grouped heads.
  std::int64_t index(const Shape& shape, std::size_t after) const {
    std::int64_t rest = number_;
    for (std::size_t inner = 1; inner < after; ++inner) rest /= extent(shape_, inner);
    return rest % extent(shape_, after) * extent(shape, after) / extent(shape_, after);
  }

  /// Where this query's part of an array starts, if that part has `axes` axes.
  std::int64_t start(const Shape& shape, std::size_t axes) const {
    const Shape strides = row_major(shape);
    std::int64_t place = 0;
    for (std::size_t after = axes; after < shape.size(); ++after) {
      place += index(shape, after) * extent(strides, after);
    }
    return place;
  }

  double of_head(const Array& x) const { return x.elements[start(x.shape, 2)].real; }

  void weigh(std::int64_t last_seen) {
    double peak = hidden;
    for (std::int64_t j = 0; j < keys; ++j) {
      double score = product(problem_.q, problem_.k, j);
      if (problem_.mask) {
        const Element& entry = problem_.mask->elements[mask(j)];
        if (is_float(problem_.mask->dtype)) score += entry.real;
        if (!is_float(problem_.mask->dtype) && entry.integer == 0) score = hidden;
      }
      weights.push_back(j <= last_seen ? score : hidden);
      peak = std::max(peak, weights.back());
    }
    double total = 0;
    for (double& weight : weights) {
      weight = weight == hidden ? 0 : std::exp(weight - peak);
      total += weight;
    }
    for (double& weight : weights) weight = total == 0 ? 0 : weight / total;
  }

  void draw(const Shape& scores, const Shape& offset) {
    const Shape strides = row_major(problem_.global_shape.value_or(scores));
    std::int64_t first = offset.back();
    for (std::size_t after = 1; after < scores.size(); ++after) {
      first += (index(scores, after) + extent(offset, after)) * extent(strides, after);
    }
    const double p = problem_.train ? of_head(problem_.p) : 0;
    const dj::Key key(problem_.key.elements[0].integer, problem_.key.elements[0].offset);
    for (std::int64_t j = 0; j < keys; ++j) {
      factors.push_back(test::keeps(key, first + j, p) ? 1 / (1 - p) : 0);
    }
  }

  const Problem& problem_;
  Shape shape_;
  std::int64_t number_;
  std::int64_t q_;
  std::int64_t k_;
  std::int64_t v_;
  std::int64_t mask_;
};

void for_each_query(const Problem& problem, const std::function<void(const Query&)>& visit) {
  Shape rows = result_shape(problem);
  rows.pop_back();
  for (std::int64_t number = 0; number < count(rows); ++number) visit(Query(problem, number));
}

Array blank_result(const Problem& problem) {
  const Shape shape = result_shape(problem);
  return {problem.q.dtype, shape, std::vector<Element>(count(shape))};
}

/// Adds the dropped-out `weights` times `values` to the query's row of `result`.
void gather(Array& result, const Query& query, const std::vector<double>& weights,
            const Array& values) {
  for (std::int64_t j = 0; j < query.keys; ++j) {
    for (std::int64_t f = 0; f < query.value_size; ++f) {
      result.elements[query.result + f].real +=
          weights[j] * query.factors[j] * values.elements[query.v(j, f)].real;
    }
  }
}

}  // namespace

Shape result_shape(const Problem& problem) {
  return joint_shape({problem.q.shape, problem.k.shape, problem.v.shape},
                     extent(problem.q.shape, 1), problem.v.shape.back());
}

Array exact_result(const Problem& problem) {
  Array result = blank_result(problem);
  for_each_query(problem,
                 [&](const Query& query) { gather(result, query, query.weights, problem.v); });
  return result;
}

Arrays exact_gradients(const Problem& problem, const Array& cotangent) {
  Arrays gradients = problem.arguments();
  for (Array& gradient : gradients) gradient = zeros_like(gradient);
  for_each_query(problem, [&](const Query& query) {
    std::vector<double> changes(query.keys);
    for (std::int64_t j = 0; j < query.keys; ++j) {
      for (std::int64_t f = 0; f < query.value_size; ++f) {
        const double seed = cotangent.elements[query.result + f].real * query.factors[j];
        changes[j] += seed * problem.v.elements[query.v(j, f)].real;
        gradients[at::v].elements[query.v(j, f)].real += seed * query.weights[j];
      }
    }
    query.through_softmax(changes);
    for (std::int64_t j = 0; j < query.keys; ++j) {
      if (problem.mask) gradients[at::mask].elements[query.mask(j)].real += changes[j];
      for (std::int64_t e = 0; e < query.key_size; ++e) {
        const double seed = query.scale * changes[j];
        gradients[at::q].elements[query.q(e)].real += seed * problem.k.elements[query.k(j, e)].real;
        gradients[at::k].elements[query.k(j, e)].real += seed * problem.q.elements[query.q(e)].real;
      }
    }
  });
  return gradients;
}

Array exact_tangent(const Problem& problem, const Positions& by, const Arrays& tangents) {
  Arrays d = problem.arguments();
  for (Array& tangent : d) tangent = zeros_like(tangent);
  for (std::size_t which = 0; which < by.size(); ++which) d[by[which]] = tangents[which];
  Array result = blank_result(problem);
  for_each_query(problem, [&](const Query& query) {
    std::vector<double> changes(query.keys);
    for (std::int64_t j = 0; j < query.keys; ++j) {
      changes[j] = query.product(d[at::q], problem.k, j) + query.product(problem.q, d[at::k], j);
      if (problem.mask) changes[j] += d[at::mask].elements[query.mask(j)].real;
    }
    query.through_softmax(changes);
    gather(result, query, changes, problem.v);
    gather(result, query, query.weights, d[at::v]);
  });
  return result;
}

}  // namespace reference::attention
