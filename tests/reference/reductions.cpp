#include "reference/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reference {
namespace {

/// The sum, with enough slack for any order of addition. If every order gives the exact sum, there
/// is no slack except for the sign of a zero.
Element total(DType dtype, Elements terms) {
  long double sum = 0;
  std::uint64_t wrapped = 0;
  double size = 0;
  double slack = 0;
  bool coarse = true;
  for (const Element& term : terms) {
    sum += term.real;
    wrapped += static_cast<std::uint64_t>(term.integer);
    slack += term.slack;
    if (std::isfinite(term.real)) size += std::abs(term.real) + term.slack;
    coarse = coarse && term.real * 64 == std::round(term.real * 64);
  }
  Element result{static_cast<double>(sum), static_cast<std::int64_t>(wrapped), 0, slack};
  if (size > (dtype == DType::float64 ? 1e308 : 1e38)) return {.slack = unknown};
  if (!is_float(dtype) || slack == unknown) return result;
  if (!std::isfinite(result.real)) return {result.real};
  if (dtype != DType::float64) result.real = static_cast<float>(sum);
  const double roundings = std::min(static_cast<double>(terms.size()), 64.0);
  result.slack +=
      coarse && slack == 0 && size < 0x1p18 ? either_sign : roundings * ulp(dtype, size);
  return result;
}

template <class Before>
Element extreme_term(DType /*dtype*/, Elements terms) {
  require(!terms.empty());
  Element result = {terms[0].real, terms[0].integer};
  for (const Element& term : terms) {
    if (std::isnan(term.real) || Before()(term.real, result.real)) result.real = term.real;
    result.integer = std::min(result.integer, term.integer, Before());
    result.slack = std::max(result.slack, term.slack);
  }
  // A NaN or an infinity is exact, whatever the slack of the other terms.
  return std::isfinite(result.real) || result.slack == unknown ? result : Element{result.real};
}

/// A float result that is within `slack` of `value`.
Element near(DType dtype, long double value, long double slack) {
  const double real =
      dtype == DType::float64 ? static_cast<double>(value) : static_cast<float>(value);
  if (!std::isfinite(real)) return {real};
  return {.real = real, .slack = static_cast<double>(slack) + 2 * ulp(dtype, real)};
}

/// The variance, or with `Root` its square root.
template <bool Root>
Element spread(DType dtype, Elements terms) {
  const auto size = static_cast<long double>(terms.size());
  long double mean = 0;
  double top = 0;
  double slack = 0;
  for (const Element& term : terms) {
    mean += term.real / size;
    top = std::max(top, std::abs(term.real));
    slack = std::max(slack, term.slack);
  }
  if (slack == unknown) return {.slack = unknown};
  if (terms.size() < 2 || !std::isfinite(mean)) return {NAN};
  if (top > (dtype == DType::float64 ? 1e150 : 1e17)) return {.slack = unknown};
  long double square = 0;
  for (const Element& term : terms) square += (term.real - mean) * (term.real - mean) / (size - 1);

  // The mean may be off by 64 ULP. The second pass corrects that, but the correction may itself be
  // off by 64 ULP.
  const long double root = std::sqrt(square);
  const double unit = 64 * ulp(dtype, 1);
  const long double error =
      2 * slack + unit * (root + std::sqrt(unit) * top) + 2 * std::sqrt(ulp(dtype, 0));
  if (!Root) return near(dtype, square, error * (2 * root + error));
  // The standard deviation has no derivative at 0, so near 0 any result is accepted.
  return slack > 0 && root < 100 * slack ? Element{.slack = unknown} : near(dtype, root, error);
}

Element soft_maximum(DType dtype, Elements terms) {
  if (terms.empty()) return {-std::numeric_limits<double>::infinity()};
  const Element top = extreme_term<std::greater<>>(dtype, terms);
  if (!std::isfinite(top.real) || top.slack == unknown) return top;
  long double sum = 0;
  for (const Element& term : terms) sum += std::exp(static_cast<long double>(term.real) - top.real);
  return near(dtype, top.real + std::log(sum), top.slack + 32 * ulp(dtype, 1));
}

/// The axes in an order that puts `dims` last.
Shape with_last(const Shape& dims, std::size_t rank) {
  Shape last;
  for (const std::int64_t dim : dims) last.push_back(static_cast<std::int64_t>(axis_of(dim, rank)));
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(last, axis) != 0; });
  order.insert(order.end(), last.begin(), last.end());
  return order;
}

Array reduce(const Array& x, const Shape& dims, bool keepdim, Element (*combine)(DType, Elements)) {
  const Shape order = with_last(dims, x.shape.size());
  const auto stay = std::span(order).first(order.size() - dims.size());
  Array result{x.dtype};
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) {
    const bool stays = std::ranges::count(stay, axis) != 0;
    if (stays || keepdim) result.shape.push_back(stays ? x.shape[axis] : 1);
  }
  const Array terms = permute(x, order);
  const auto results = static_cast<std::size_t>(count(result.shape));
  for (std::size_t i = 0; i < results; ++i) {
    const std::size_t each = terms.elements.size() / results;
    result.elements.push_back(combine(x.dtype, Elements(terms.elements).subspan(i * each, each)));
  }
  return result;
}

template <class Before>
Array extremes(const Array& x, const Shape& dims, bool keepdim) {
  for (const std::int64_t dim : dims) require(x.shape[axis_of(dim, x.shape.size())] > 0);
  Array result = reduce(x, dims, keepdim, extreme_term<Before>);
  for (Element& element : result.elements) {
    if (is_float(x.dtype) && element.real == 0) element.slack += either_sign;
  }
  return result;
}

/// Applies `change` to each row of `width` elements of `x`, and passes it the row's largest slack.
Array by_rows(Array x, std::int64_t width,
              const std::function<void(std::span<Element>, double slack)>& change) {
  for (std::int64_t first = 0; first < count(x.shape); first += width) {
    const std::span<Element> row = std::span(x.elements).subspan(first, width);
    const double slack = std::ranges::max(row, {}, &Element::slack).slack;
    if (slack > 0.01) {
      std::ranges::fill(row, Element{.slack = unknown});
      continue;
    }
    change(row, slack);
    for (Element& element : row) {
      if (x.dtype != DType::float64) element.real = static_cast<float>(element.real);
      if (!std::isfinite(element.real)) element.slack = 0;
    }
  }
  x.host = false;
  return x;
}

}  // namespace

Array sum(const Array& x, const Shape& dims, bool keepdim) {
  return reduce(promote(x, is_float(x.dtype) ? x.dtype : DType::int64), dims, keepdim, total);
}

Array largest(const Array& x, const Shape& dims, bool keepdim) {
  return extremes<std::greater<>>(x, dims, keepdim);
}

Array smallest(const Array& x, const Shape& dims, bool keepdim) {
  return extremes<std::less<>>(x, dims, keepdim);
}

Array variance(const Array& x, const Shape& dims, bool keepdim) {
  return reduce(x, dims, keepdim, spread<false>);
}

Array deviation(const Array& x, const Shape& dims, bool keepdim) {
  return reduce(x, dims, keepdim, spread<true>);
}

Array log_sum_exp(const Array& x, const Shape& dims, bool keepdim) {
  return reduce(x, dims, keepdim, soft_maximum);
}

Array softmax(const Array& x, std::int64_t dim, bool logarithm) {
  const double unit = ulp(x.dtype, 1);
  const auto change = [&](std::span<Element> row, double slack) {
    const long double top = extreme_term<std::greater<>>(x.dtype, row).real;
    long double sum = 0;
    for (const Element& element : row) sum += std::exp(element.real - top);
    for (Element& element : row) {
      const long double exponent = element.real - top - std::log(sum);
      const double error =
          2.1 * slack + unit * (16 + std::min(std::abs(static_cast<double>(exponent)), 1e308));
      const auto value = static_cast<double>(logarithm ? exponent : std::exp(exponent));
      element = {.real = value, .slack = logarithm ? error : value * error + 4 * ulp(x.dtype, 0)};
    }
  };
  if (x.shape.empty()) return by_rows(x, 1, change);
  const Shape order = with_last({dim}, x.shape.size());
  Shape inverse(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return permute(by_rows(permute(x, order), x.shape[order.back()], change), inverse);
}

Array normalized(const Array& x, std::size_t axes, bool centres, double eps) {
  const std::int64_t width =
      count(Shape(x.shape.end() - static_cast<std::ptrdiff_t>(axes), x.shape.end()));
  return by_rows(x, width, [&](std::span<Element> row, double slack) {
    long double mean = 0;
    long double square = 0;
    for (const Element& element : row) mean += centres ? element.real : 0;
    mean /= static_cast<long double>(width);
    for (const Element& element : row) square += (element.real - mean) * (element.real - mean);
    const long double spread = std::sqrt(square / static_cast<long double>(width) + eps);
    const bool overflows = square + mean * mean * 1e-8 > (x.dtype == DType::float64 ? 1e300 : 1e36);
    for (Element& element : row) {
      const auto value = static_cast<double>((element.real - mean) / spread);
      const double error = 2 * slack / static_cast<double>(spread) + 8 * ulp(x.dtype, 1);
      element = {.real = overflows ? 0 : value,
                 .slack = overflows ? unknown : error * (1 + std::abs(value))};
    }
  });
}

}  // namespace reference
