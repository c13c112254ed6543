// The catalogue's rows for the pointwise operations.

#include <algorithm>
#include <cmath>

#include "reference/functions.hpp"
#include "reference/rows.hpp"

namespace reference {
namespace {

namespace dj = dropjit;

Arrays not_boolean(In x) {
  require(result_type(x) != DType::boolean);
  return x;
}

Element negated(const Element& x) {
  return {-x.real, static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(x.integer))};
}

/// `formula` in the operands' common dtype.
Array numeric(In x, Element (*formula)(Elements)) {
  return pointwise(result_type(x), promoted(x, result_type(x)), formula);
}

template <class Relation>
Array compare(In x, With) {
  const DType dtype = result_type(x);
  return pointwise(DType::boolean, promoted(x, dtype), [&](Elements at) {
    return Element{.integer = is_float(dtype) ? Relation()(at[0].real, at[1].real)
                                              : Relation()(at[0].integer, at[1].integer)};
  });
}

/// The minimum or maximum, as `Before` orders them, or NaN if either is NaN. For +0 and -0, PyTorch
/// does not say which is returned, so both are accepted.
template <class Before>
Element extreme(const Element& a, const Element& b) {
  const bool first =
      std::isnan(a.real) || Before()(a.real, b.real) || Before()(a.integer, b.integer);
  const bool open = a.real == b.real && std::signbit(a.real) != std::signbit(b.real);
  return {first ? a.real : b.real, first ? a.integer : b.integer, 0, open ? either_sign : 0};
}

Element clamped(Elements at) {
  const Element raised = extreme<std::greater<>>(at[0], at[1]);
  Element result = extreme<std::less<>>(raised, at[2]);
  result.slack = std::max(result.slack, raised.slack);
  return result;
}

Array where(In x, With) {
  const DType dtype = result_type(x);
  return pointwise(dtype, {x[0], promote(x[1], dtype), promote(x[2], dtype)}, [](Elements at) {
    const Element& chosen = at[at[0].integer != 0 ? 1 : 2];
    return Element{chosen.real, chosen.integer};
  });
}

Operation elementary(const Elementary& function) {
  const auto meaning = [&function](In x, With) {
    const DType dtype = float_type(x);
    return pointwise(dtype, promoted(x, dtype), [&](Elements at) {
      const auto y = static_cast<double>(function.exact(at[0].real));
      // One more unit covers the rounding of the reference itself.
      const double error = (function.bound + 1) * ulp(dtype, function.gated ? at[0].real : y);
      return Element{.real = y, .slack = function.periodic ? error + at[0].slack : error};
    });
  };
  return {function.name, {Kind::number}, meaning, [&function](Traced x, With) {
            return function.trace(x[0]);
          }};
}

template <class Logic>
Array bitwise(In x, With) {
  return numeric(
      x, [](Elements at) { return Element{.integer = Logic()(at[0].integer, at[1].integer)}; });
}

Array inverted(In x, With) {
  const std::int64_t ones = x[0].dtype == DType::boolean ? 1 : -1;
  return pointwise(x[0].dtype, x,
                   [&](Elements at) { return Element{.integer = at[0].integer ^ ones}; });
}

Element sign_of(Elements at) {
  const auto sign = [](auto number) { return (number > 0 ? 1 : 0) - (number < 0 ? 1 : 0); };
  return {static_cast<double>(sign(at[0].real)), sign(at[0].integer)};
}

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, exponent & 1) : 0;
  if (exponent == 0) return 1;
  const auto root = static_cast<std::uint64_t>(integer_power(base, exponent / 2));
  return static_cast<std::int64_t>(root * root * (exponent % 2 == 0 ? 1 : base));
}

Array power(In x, With) {
  const DType dtype = result_type(not_boolean(x));
  if (x[1].host) require(is_float(dtype) || x[1].elements[0].integer >= 0);
  return pointwise(dtype, promoted(x, dtype), [&](Elements at) -> Element {
    if (!is_float(dtype)) return {.integer = integer_power(at[0].integer, at[1].integer)};
    // As in PyTorch, these constant exponents may be computed as a root or a quotient, which
    // differs from `pow` for a huge or tiny base.
    const double size = std::abs(at[0].real);
    const bool may_differ = std::abs(at[1].real) == 0.5 || at[1].real == -2;
    if (x[1].host && may_differ && !(size > 1e-18 && size < 1e18)) return {.slack = unknown};
    const auto y = static_cast<double>(std::pow<long double>(at[0].real, at[1].real));
    return {.real = y, .slack = (power_bound + 1) * ulp(dtype, y)};
  });
}

Array squared(In x, With) {
  return multiply(promoted({x[0], x[0]}, x[0].dtype == DType::boolean ? DType::int64 : x[0].dtype));
}

Array filled(In x, With settings) {
  const Array value = promote({DType::int64, {}, {{.integer = settings.dims[0]}}}, x[0].dtype);
  return pointwise(x[0].dtype, {x[0], x[1], value}, [](Elements at) {
    const Element& chosen = at[at[1].integer != 0 ? 2 : 0];
    return Element{chosen.real, chosen.integer};
  });
}

/// A random start, end and step for a range as long as the last axis. Unless `flag` is set, they
/// count quarters.
Settings any_range(Random& random, const Shape& shape) {
  const std::int64_t start = random.pick({0, 0, 3, -7});
  const std::int64_t step = random.pick({1, 1, 2, -3});
  Settings settings{.dims = {start, start + step * (shape.empty() ? 5 : shape.back()), step},
                    .flag = random.one_in(2)};
  if (random.one_in(2)) settings.dtype = random.pick(std::span(number_dtypes).subspan(1));
  settings.flag = settings.flag || !is_float(settings.dtype.value_or(DType::float32));
  return settings;
}

Array range(In, With settings) {
  Array numbers{DType::int64};
  for (std::int64_t at = settings.dims[0]; at != settings.dims[1]; at += settings.dims[2]) {
    numbers.elements.push_back({.integer = at});
  }
  numbers.shape = {std::ssize(numbers.elements)};
  if (!settings.flag) numbers = divide({numbers, {DType::int64, {}, {{.integer = 4}}, true}}, {});
  return cast(numbers, settings.dtype.value_or(numbers.dtype));
}

dj::Value trace_range(Traced, With settings) {
  const auto bound = [&](std::size_t which) {
    const std::int64_t given = settings.dims[which];
    return settings.flag ? dj::Value(given) : dj::Value(static_cast<double>(given) / 4);
  };
  return dj::arange(bound(0), bound(1), bound(2), settings.dtype);
}

}  // namespace

std::vector<Operation> pointwise_rows() {
  using enum Kind;
  const std::vector<Kind> two = {number, number};
  // clang-format off
  std::vector<Operation> rows = {
      {"add", two, [](In x, With) { return arithmetic(x, std::plus()); },
       [](Traced x, With) { return x[0] + x[1]; }},
      {"subtract", two, [](In x, With) { return arithmetic(not_boolean(x), std::minus()); },
       [](Traced x, With) { return x[0] - x[1]; }},
      {"multiply", two, [](In x, With) { return multiply(x); },
       [](Traced x, With) { return x[0] * x[1]; }},
      {"divide", two, divide, [](Traced x, With) { return x[0] / x[1]; }},
      {"negate", {number},
       [](In x, With) { return numeric(not_boolean(x), [](Elements at) { return negated(at[0]); }); },
       [](Traced x, With) { return -x[0]; }},
      {"abs", {number},
       [](In x, With) {
         return numeric(x, [](Elements at) {
           return Element{std::abs(at[0].real), (at[0].integer < 0 ? negated(at[0]) : at[0]).integer};
         });
       },
       [](Traced x, With) { return dj::abs(x[0]); }},

      {"equal", two, compare<std::equal_to<>>, [](Traced x, With) { return x[0] == x[1]; }},
      {"not_equal", two, compare<std::not_equal_to<>>, [](Traced x, With) { return x[0] != x[1]; }},
      {"less", two, compare<std::less<>>, [](Traced x, With) { return x[0] < x[1]; }},
      {"less_equal", two, compare<std::less_equal<>>, [](Traced x, With) { return x[0] <= x[1]; }},
      {"greater", two, compare<std::greater<>>, [](Traced x, With) { return x[0] > x[1]; }},
      {"greater_equal", two, compare<std::greater_equal<>>,
       [](Traced x, With) { return x[0] >= x[1]; }},
      {"logical_and", {boolean, boolean}, compare<std::logical_and<>>,
       [](Traced x, With) { return x[0] & x[1]; }},
      {"logical_or", {boolean, boolean}, compare<std::logical_or<>>,
       [](Traced x, With) { return x[0] | x[1]; }},
      {"logical_not", {boolean},
       [](In x, With) { return numeric(x, [](Elements at) { return Element{0, 1 - at[0].integer}; }); },
       [](Traced x, With) { return !x[0]; }},

      {"where", {boolean, number, number}, where,
       [](Traced x, With) { return dj::where(x[0], x[1], x[2]); }},
      {"minimum", two,
       [](In x, With) { return numeric(x, [](Elements at) { return extreme<std::less<>>(at[0], at[1]); }); },
       [](Traced x, With) { return dj::minimum(x[0], x[1]); }},
      {"maximum", two,
       [](In x, With) { return numeric(x, [](Elements at) { return extreme<std::greater<>>(at[0], at[1]); }); },
       [](Traced x, With) { return dj::maximum(x[0], x[1]); }},
      {"clamp", {number, number, number}, [](In x, With) { return numeric(x, clamped); },
       [](Traced x, With) { return dj::clamp(x[0], x[1], x[2]); }},
      {"relu", {number},
       [](In x, With) {
         return numeric(not_boolean(x), [](Elements at) { return extreme<std::greater<>>(at[0], {}); });
       },
       [](Traced x, With) { return dj::relu(x[0]); }},
      {"to", {number}, [](In x, With s) { return cast(x[0], *s.dtype); },
       [](Traced x, With s) { return dj::to(x[0], *s.dtype); },
       [](Random& random, const Shape&) { return Settings{.dtype = random.pick(number_dtypes)}; }},

      {"clamp_min", two,
       [](In x, With) { return numeric(x, [](Elements at) { return extreme<std::greater<>>(at[0], at[1]); }); },
       [](Traced x, With) { return dj::clamp(x[0], x[1]); }},
      {"clamp_max", two,
       [](In x, With) { return numeric(x, [](Elements at) { return extreme<std::less<>>(at[0], at[1]); }); },
       [](Traced x, With) { return dj::clamp(x[0], {}, x[1]); }},
      {"masked_fill", {number, boolean}, filled,
       [](Traced x, With s) { return dj::masked_fill(x[0], x[1], s.dims[0]); },
       [](Random& random, const Shape&) { return Settings{{random.pick({0, 1, 7})}}; }},
      {"bitwise_and", {integer, integer}, bitwise<std::bit_and<>>, [](Traced x, With) { return x[0] & x[1]; }},
      {"bitwise_or", {integer, integer}, bitwise<std::bit_or<>>, [](Traced x, With) { return x[0] | x[1]; }},
      {"bitwise_xor", {integer, integer}, bitwise<std::bit_xor<>>, [](Traced x, With) { return x[0] ^ x[1]; }},
      {"bitwise_not", {integer}, inverted, [](Traced x, With) { return ~x[0]; }},
      {"isnan", {number}, [](In x, With) { return compare<std::not_equal_to<>>({x[0], x[0]}, {}); },
       [](Traced x, With) { return dj::isnan(x[0]); }},
      {"sign", {number}, [](In x, With) { return numeric(x, sign_of); },
       [](Traced x, With) { return dj::sign(x[0]); }},
      {"floor", {number},
       [](In x, With) {
         return numeric(not_boolean(x), [](Elements at) { return Element{std::floor(at[0].real), at[0].integer}; });
       },
       [](Traced x, With) { return dj::floor(x[0]); }},
      {"square", {number}, squared, [](Traced x, With) { return dj::square(x[0]); }},
      {"pow", two, power, [](Traced x, With) { return dj::pow(x[0], x[1]); }},
      {"detach", {any}, [](In x, With) { return x[0]; }, [](Traced x, With) { return dj::detach(x[0]); }},
      {"arange", {any}, range, trace_range, any_range},
  };
  // clang-format on
  for (const Elementary& function : elementary_functions) rows.push_back(elementary(function));
  return rows;
}

}  // namespace reference
