#include "attention/problem.hpp"

#include "reference/random.hpp"
#include "support/numbers.hpp"

namespace reference::attention {

Array number(double value) { return {DType::float64, {}, {{value}}, true}; }

Array filled(const Shape& shape, const std::vector<double>& values, DType dtype) {
  Array result{dtype, shape};
  for (const double value : values) {
    result.elements.push_back({test::decode(dtype, test::encode(dtype, value))});
  }
  return result;
}

Array sample(const Shape& shape, unsigned seed, DType dtype) {
  Random random(seed);
  if (dtype == DType::boolean) {
    Array result{dtype, shape, std::vector<Element>(count(shape))};
    for (Element& element : result.elements) element.integer = random.one_in(4) ? 0 : 1;
    return result;
  }
  std::vector<double> values(count(shape));
  for (double& value : values) value = 4 * random.unit() - 2;
  return filled(shape, values, dtype);
}

Array sample_keys(const Shape& shape) {
  Random random(1);
  std::vector<std::uint64_t> words(2 * count(shape));
  for (std::uint64_t& word : words) word = random.bits();
  return decode(DType::uint64, shape, words);
}

Arrays Problem::arguments() const {
  return {key, q, k, v, mask.value_or(number(0)), scale.value_or(number(0)), p};
}

Problem Problem::with(const Arrays& arguments) const {
  Problem other = *this;
  other.key = arguments[at::key];
  other.q = arguments[at::q];
  other.k = arguments[at::k];
  other.v = arguments[at::v];
  if (mask) other.mask = arguments[at::mask];
  if (scale) other.scale = arguments[at::scale];
  other.p = arguments[at::p];
  return other;
}

Positions Problem::inputs() const {
  if (mask && is_float(mask->dtype)) return {at::q, at::k, at::v, at::mask};
  return {at::q, at::k, at::v};
}

std::string Problem::describe() const {
  using reference::describe;
  std::string text =
      "q " + describe(q) + ", k " + describe(k) + ", v " + describe(v) + ", p " + describe(p);
  if (mask) text += ", mask " + describe(*mask);
  if (scale) text += ", scale " + describe(*scale);
  if (!train) text += ", not training";
  if (is_causal) text += ", causal";
  if (global_shape) text += ", in " + describe(*global_shape);
  if (offset) text += " at " + describe(*offset);
  return text;
}

Problem sample_problem(const Shape& q, const Shape& k, const Shape& v, DType dtype) {
  return {sample(q, 1, dtype), sample(k, 2, dtype), sample(v, 3, dtype)};
}

Problem usual_problem(const Shape& heads, const Shape& groups, std::int64_t queries,
                      std::int64_t keys) {
  const auto matrices = [](Shape leading, std::int64_t rows, std::int64_t columns) {
    leading.insert(leading.end(), {rows, columns});
    return leading;
  };
  Problem problem = sample_problem(matrices(heads, queries, 5), matrices(groups, keys, 5),
                                   matrices(groups, keys, 7));
  problem.mask = sample(matrices(heads, queries, keys), 4);
  return problem;
}

}  // namespace reference::attention
