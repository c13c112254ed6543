#include "reference/array.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "support/numbers.hpp"

namespace reference {
namespace {

using enum DType;

bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

Array gather(const Array& x, const Shape& shape, const Shape& strides, std::int64_t start = 0) {
  Array result{x.dtype, shape};
  result.elements.reserve(count(shape));
  for (const std::int64_t at : offsets(shape, strides, start)) {
    result.elements.push_back(x.elements[at]);
  }
  return result;
}

Shape common_shape(const Arrays& operands) {
  Shape reversed;
  for (const Array& x : operands) {
    reversed.resize(std::max(reversed.size(), x.shape.size()), 1);
    for (std::size_t i = 0; i < x.shape.size(); ++i) {
      if (reversed[i] == 1) reversed[i] = x.shape.rbegin()[static_cast<std::ptrdiff_t>(i)];
    }
  }
  return {reversed.rbegin(), reversed.rend()};
}

/// PyTorch's `promote_types`.
DType join(DType a, DType b) {
  if (a == b || b == boolean) return a;
  if (a == boolean) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return is_float(a) ? float32 : int16;
}

Element fit(DType dtype, Element x) {
  switch (dtype) {
    case boolean: x.integer = x.integer != 0 ? 1 : 0; break;
    case uint8: x.integer &= 0xff; break;
    case int8: x.integer = ((x.integer & 0xff) ^ 0x80) - 0x80; break;
    case int16: x.integer = static_cast<std::int16_t>(x.integer); break;
    case int32: x.integer = static_cast<std::int32_t>(x.integer); break;
    case float16:
    case bfloat16:
    case float32: x.real = static_cast<float>(x.real); break;
    default: break;
  }
  if (is_float(dtype)) x.integer = 0;
  if (!is_float(dtype)) x.real = 0;
  if (!std::isfinite(x.real) && x.slack != unknown) x.slack = 0;
  return x;
}

std::int64_t saturate(double x, DType dtype) {
  if (std::isnan(x)) return 0;
  const std::int64_t high = dtype == uint8 ? 255 : INT64_MAX >> (64 - 8 * size_of(dtype));
  const std::int64_t low = dtype == uint8 ? 0 : -high - 1;
  if (x >= static_cast<double>(high)) return high;
  return x <= static_cast<double>(low) ? low : static_cast<std::int64_t>(x);
}

Element convert(const Element& x, DType from, DType to) {
  if (!is_float(from)) {
    return {to == float64 ? static_cast<double>(x.integer) : static_cast<float>(x.integer),
            x.integer};
  }
  if (is_float(to)) return {x.real};
  return {.integer = to == boolean ? x.real != 0 : saturate(x.real, to)};
}

bool same_bits(const Element& a, const Element& b) {
  if (std::isnan(a.real) && std::isnan(b.real)) return true;
  return a.real == b.real && std::signbit(a.real) == std::signbit(b.real) &&
         a.integer == b.integer && a.offset == b.offset;
}

/// Evaluates a formula at one element, and finds how far its operands' slack can move the result.
class Spread {
 public:
  Spread(DType dtype, const std::function<Element(Elements)>& formula)
      : dtype_(dtype), formula_(formula) {}

  Element operator()(Elements operands) {
    double slack = 0;
    for (const Element& x : operands) slack = std::max(slack, x.slack);
    if (slack == unknown) return {.slack = unknown};
    centre_ = fit(dtype_, formula_(operands));
    if (slack > 0) {
      sample_.assign(operands.begin(), operands.end());
      vary(operands, 0);
    }
    return centre_;
  }

 private:
  /// Tries the operands from `which` on at the ends of their slack, at 0, and where two are equal.
  /// Between those points every formula is monotonic, or nearly so, so they bound the result.
  void vary(Elements operands, std::size_t which) {
    if (which == operands.size()) return widen(fit(dtype_, formula_(sample_)));
    const Element& x = operands[which];
    const auto visit = [&](double value) {
      sample_[which].real = value;
      vary(operands, which + 1);
    };
    if (x.slack == 0) return visit(x.real);
    visit(x.real - x.slack);
    visit(x.real + x.slack);
    if (std::abs(x.real) <= x.slack) visit(0);
    for (const Element& other : operands) {
      if (&other != &x && std::abs(other.real - x.real) <= x.slack) visit(other.real);
    }
  }

  void widen(const Element& other) {
    if (is_float(dtype_) && std::isfinite(centre_.real) && std::isfinite(other.real)) {
      const double reach = std::abs(other.real - centre_.real) + other.slack;
      centre_.slack = std::max({centre_.slack, reach, either_sign});
    } else if (!same_bits(centre_, other)) {
      centre_.slack = unknown;
    }
  }

  DType dtype_;
  const std::function<Element(Elements)>& formula_;
  std::vector<Element> sample_;
  Element centre_;
};

bool allows(const Element& expected, const Element& actual) {
  if (expected.slack == 0) return same_bits(expected, actual);
  return expected.slack == unknown || std::abs(expected.real - actual.real) <= expected.slack;
}

std::string describe(DType dtype, const Element& x) {
  std::ostringstream text;
  text.precision(17);
  is_float(dtype) ? text << x.real : text << x.integer;
  if (is_key(dtype)) text << ':' << x.offset;
  if (x.slack > 0) text << " +- " << x.slack;
  return text.str();
}

}  // namespace

bool is_float(DType dtype) { return is_half(dtype) || dtype == float32 || dtype == float64; }

bool is_key(DType dtype) { return dtype == uint64 || dtype == saved_key; }

void require(bool defined) {
  if (!defined) throw Refused{};
}

std::int64_t count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Shape row_major(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Shape offsets(const Shape& shape, const Shape& strides, std::int64_t start) {
  Shape result(count(shape), start);
  std::int64_t inner = 1;
  for (std::size_t axis = shape.size(); !result.empty() && axis-- > 0; inner *= shape[axis]) {
    for (std::int64_t i = inner; i < inner * shape[axis]; ++i) {
      result[i] = result[i - inner] + strides[axis];
    }
  }
  return result;
}

std::size_t axis_of(std::int64_t axis, std::size_t rank) {
  const std::size_t from_start = axis < 0 ? axis + rank : axis;
  require(from_start < rank);
  return from_start;
}

Array broadcast(const Array& x, const Shape& shape) {
  require(x.shape.size() <= shape.size());
  const std::size_t added = shape.size() - x.shape.size();
  const Shape own = row_major(x.shape);
  Shape strides(shape.size(), 0);
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (x.shape[axis] == 1) continue;
    require(x.shape[axis] == shape[added + axis]);
    strides[added + axis] = own[axis];
  }
  return gather(x, shape, strides);
}

Array permute(const Array& x, const Shape& order) {
  Shape shape;
  Shape strides;
  for (const std::int64_t given : order) {
    const std::size_t axis = axis_of(given, x.shape.size());
    shape.push_back(x.shape[axis]);
    strides.push_back(row_major(x.shape)[axis]);
  }
  return gather(x, shape, strides);
}

Array slice(const Array& x, std::size_t axis, std::int64_t index) {
  Shape shape = x.shape;
  Shape strides = row_major(shape);
  const std::int64_t start = index * strides[axis];
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return gather(x, shape, strides, start);
}

DType result_type(const Arrays& operands) {
  // Tensors with axes decide the dtype. Tensors of rank 0, and after them host scalars, count only
  // if they are of a higher category (bool, then integer, then float).
  const auto category = [](DType dtype) { return dtype == boolean ? 0 : is_float(dtype) ? 2 : 1; };
  DType result = boolean;
  for (const int priority : {0, 1, 2}) {
    DType group = boolean;
    for (const Array& x : operands) {
      require(!is_key(x.dtype));
      if (priority != (x.host ? 2 : x.shape.empty() ? 1 : 0)) continue;
      group = join(group, x.host && x.dtype == float64 ? float32 : x.dtype);
    }
    if (category(group) > category(result)) result = group;
  }
  return result;
}

double ulp(DType dtype, double value) {
  const auto [digits, lowest] = dtype == float64 ? std::pair(52, -1022) : std::pair(23, -126);
  if (!std::isfinite(value)) return 0;
  return std::ldexp(1.0, std::max(std::ilogb(value), lowest) - digits);
}

Array pointwise(DType dtype, const Arrays& operands,
                const std::function<Element(Elements)>& formula) {
  Array result{dtype, common_shape(operands)};
  Arrays wide;
  for (const Array& x : operands) wide.push_back(broadcast(x, result.shape));
  Spread spread(dtype, formula);
  std::vector<Element> at(wide.size());
  result.elements.resize(count(result.shape));
  for (std::size_t i = 0; i < result.elements.size(); ++i) {
    for (std::size_t which = 0; which < wide.size(); ++which) at[which] = wide[which].elements[i];
    result.elements[i] = spread(at);
  }
  return result;
}

Array promote(const Array& x, DType dtype) {
  require(!is_key(x.dtype));
  if (x.dtype == dtype) return {dtype, x.shape, x.elements};
  return pointwise(dtype, {x}, [&](Elements at) { return convert(at[0], x.dtype, dtype); });
}

Array cast(const Array& x, DType dtype) {
  if (!is_half(dtype)) return promote(x, dtype);
  return pointwise(dtype, {promote(x, dtype)}, [&](Elements at) {
    return Element{test::decode(dtype, test::encode(dtype, at[0].real))};
  });
}

std::vector<std::uint64_t> encode(const Array& x) {
  std::vector<std::uint64_t> words;
  for (const Element& element : x.elements) {
    words.push_back(is_float(x.dtype) ? test::encode(x.dtype, element.real) : element.integer);
    if (is_key(x.dtype)) words.push_back(element.offset);
  }
  return words;
}

Array decode(DType dtype, const Shape& shape, const std::vector<std::uint64_t>& words) {
  Array result{dtype, shape};
  for (std::size_t i = 0; i < words.size(); ++i) {
    Element element{is_float(dtype) ? test::decode(dtype, words[i]) : 0,
                    static_cast<std::int64_t>(words[i])};
    if (is_key(dtype)) element.offset = words[++i];
    // A bool keeps its stored byte, so that a value other than 0 or 1 causes a mismatch.
    result.elements.push_back(dtype == boolean ? element : fit(dtype, element));
  }
  return result;
}

std::string describe(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) {
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(extent));
  }
  return text + "]";
}

std::string describe(const Array& x) {
  if (x.host) return "host " + to_string(x.dtype) + " " + describe(x.dtype, x.elements[0]);
  return to_string(x.dtype) + describe(x.shape);
}

std::string mismatch(const Arrays& expected, const Arrays& actual) {
  if (expected.size() != actual.size()) return "the number of results differs";
  for (std::size_t which = 0; which < expected.size(); ++which) {
    const Array& wanted = expected[which];
    const Array& got = actual[which];
    const std::string result = "result " + std::to_string(which);
    if (wanted.dtype != got.dtype || wanted.shape != got.shape) {
      return result + " is " + describe(got) + ", not " + describe(wanted);
    }
    for (std::size_t i = 0; i < wanted.elements.size(); ++i) {
      if (allows(wanted.elements[i], got.elements[i])) continue;
      return result + ", " + describe(got) + ", has " + describe(got.dtype, got.elements[i]) +
             " at element " + std::to_string(i) + ", not " +
             describe(got.dtype, wanted.elements[i]);
    }
  }
  return no_mismatch;
}

}  // namespace reference
