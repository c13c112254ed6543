#include "reference/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "reference/functions.hpp"
#include "reference/reductions.hpp"
#include "support/stream.hpp"

namespace reference {
namespace {

using In = const Arrays&;
using Traced = const dj::Values&;
using With = const Settings&;
using Meaning = decltype(Operation::meaning);

// Pointwise operations.

Arrays promoted(Arrays operands, DType dtype) {
  for (Array& x : operands) x = promote(x, dtype);
  return operands;
}

DType float_type(In x) { return is_float(result_type(x)) ? result_type(x) : DType::float32; }

/// `function` of two floats, or of two integers that wrap around.
template <class Function>
Array arithmetic(In x, Function function) {
  const DType dtype = result_type(x);
  return pointwise(dtype, promoted(x, dtype), [&](Elements at) {
    const std::uint64_t wrapped = function(static_cast<std::uint64_t>(at[0].integer),
                                           static_cast<std::uint64_t>(at[1].integer));
    return Element{function(at[0].real, at[1].real), static_cast<std::int64_t>(wrapped)};
  });
}

Arrays not_boolean(In x) {
  require(result_type(x) != DType::boolean);
  return x;
}

Array multiply(In x) { return arithmetic(x, std::multiplies()); }

Array divide(In x, With) {
  return pointwise(float_type(x), promoted(x, float_type(x)),
                   [](Elements at) { return Element{at[0].real / at[1].real}; });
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

/// The one that is `Before` the other, or NaN. PyTorch leaves open which of two zeros that is.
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
      return Element{.real = y,
                     .slack = (function.bound + 1) * ulp(dtype, function.gated ? at[0].real : y)};
    });
  };
  return {function.name, {Kind::number}, meaning, [&function](Traced x, With) {
            return function.trace(x[0]);
          }};
}

// Shapes and reductions.

Settings any_order(Random& random, const Shape& shape) {
  Shape order = random.order(shape.size());
  for (std::int64_t& axis : order) axis = random.from_either_end(axis, shape.size());
  return {order};
}

Settings some_axes(Random& random, const Shape& shape) {
  Settings settings = any_order(random, shape);
  if (!shape.empty()) settings.dims.resize(random.one_in(2) ? 1 : 1 + random.below(shape.size()));
  if (!shape.empty() && random.one_in(4)) settings.dims = {-1};
  settings.flag = random.one_in(2);
  return settings;
}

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

Array sum_over(In x, With settings) { return sum(x[0], settings.dims, settings.flag); }

Array mean(In x, With settings) {
  double terms = 1;
  for (const std::int64_t axis : settings.dims) {
    terms *= static_cast<double>(x[0].shape[axis_of(axis, x[0].shape.size())]);
  }
  return divide({sum_over(x, settings), {DType::float64, {}, {{terms}}, true}}, {});
}

/// Mostly the last, where it fuses.
Settings one_axis(Random& random, const Shape& shape) {
  if (shape.empty() || !random.one_in(4)) return {{-1}};
  return {{random.from_either_end(random.below(std::ssize(shape)), shape.size())}};
}

/// The operands are `x`, and then perhaps a weight and a bias.
Meaning norm(bool centres) {
  return [=](In x, With) {
    const Shape& shape = x[0].shape;
    const std::size_t axes = x.size() > 1 ? x[1].shape.size() : 1;
    require(axes > 0 && axes <= shape.size());
    Array y = normalized(x[0], axes, centres, 0.25);
    for (std::size_t which = 1; which < x.size(); ++which) {
      require(x[which].shape ==
              Shape(shape.end() - static_cast<std::ptrdiff_t>(axes), shape.end()));
      const Arrays both = {y, promote(x[which], y.dtype)};
      y = which == 1 ? multiply(both) : arithmetic(both, std::plus());
    }
    return y;
  };
}

// Keys and masks.

Array integers(const Shape& shape, const Shape& values) {
  Array result{DType::int64, shape};
  for (const std::int64_t value : values) result.elements.push_back({.integer = value});
  return result;
}

dj::Key key_of(const Element& x) { return {static_cast<std::uint64_t>(x.integer), x.offset}; }

Array fold(In x, With) {
  return pointwise(x[0].dtype, x, [](Elements at) {
    const dj::Key key = test::folded(key_of(at[0]), at[1].integer);
    return Element{.integer = static_cast<std::int64_t>(key.seed()), .offset = key.offset()};
  });
}

Array split(In x, With settings) {
  Shape shape(x[0].shape.size() + 1, 1);
  shape[0] = settings.dims[0];
  return fold({x[0], integers(shape, offsets(settings.dims, {1}))}, {});
}

Settings any_mode(Random& random, const Shape&) { return {.flag = !random.one_in(12)}; }

Settings any_window(Random& random, const Shape& shape) {
  Settings settings = any_mode(random, shape);
  Shape global = shape;
  if (!random.one_in(3)) {
    for (std::int64_t& extent : global) {
      const bool far = settings.dims.empty() && shape.size() < 4 && random.one_in(3);
      settings.dims.push_back(far ? (std::int64_t{1} << 35) - 3 : random.pick({0, 0, 1, 5, 8}));
      extent += settings.dims.back() + random.pick({0, 0, 3});
    }
    settings.global_shape = global;
  }
  if (!settings.global_shape || random.one_in(2)) {
    global.erase(global.begin(), global.begin() + random.below(std::ssize(global) / 2 + 1));
    for (std::int64_t& extent : global) extent = random.one_in(3) ? 1 : extent;
    settings.mask_shape = global;
  }
  return settings;
}

/// Which element of the stream each element of a tensor of `shape` gets.
Array positions(Shape shape, With settings) {
  const Shape global = settings.global_shape.value_or(shape);
  Shape mask = settings.mask_shape.value_or(global);
  mask.insert(mask.begin(), shape.size() - mask.size(), 1);
  const Shape strides = row_major(mask);
  std::int64_t start = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (mask[axis] == 1) shape[axis] = 1;
    if (mask[axis] != 1 && settings.global_shape) start += settings.dims[axis] * strides[axis];
  }
  return integers(shape, offsets(shape, strides, start));
}

/// What becomes of an `x` that is kept or dropped with probability `p`.
using Effect = Element (*)(DType dtype, double x, bool keep, double p);

Element rescaled(DType dtype, double x, bool keep, double p) {
  const double scale = keep ? 1 / (1 - p) : 0;
  return {x * (dtype == DType::float64 ? scale : static_cast<float>(scale))};
}

Element saturated(DType dtype, double x, bool keep, double p) {
  constexpr double alpha = 1.7580993408473766;
  const double a = p == 1 ? 0 : 1 / std::sqrt((alpha * alpha * p + 1) * (1 - p));
  const double scaled = x * (keep ? a : 0);
  return {.real = scaled + alpha * a * (keep ? p : p - 1),
          .slack = 6 * ulp(dtype, std::abs(scaled) + alpha * a)};
}

/// The operands are `(x, key, p)`. With no `effect`, the result is the mask.
Array drop(In x, With settings, Effect effect) {
  const Array where = positions(x[0].shape, settings);
  const Array p = broadcast(promote(x[2], DType::float64), where.shape);
  if (!settings.flag && effect != nullptr) return x[0];
  const DType dtype = effect != nullptr ? x[0].dtype : DType::boolean;
  return pointwise(dtype, {x[0], x[1], p, where}, [&](Elements at) -> Element {
    if (!settings.flag) return {.integer = 1};
    const double chance = at[2].real;
    const bool valid = chance >= 0 && chance <= 1;
    if (!valid) return {.real = NAN, .slack = effect != nullptr ? 0 : unknown};
    const bool keep = test::keeps(key_of(at[1]), at[3].integer, chance);
    return effect != nullptr ? effect(dtype, at[0].real, keep, chance) : Element{.integer = keep};
  });
}

Meaning drops_elements(Effect effect) {
  return [=](In x, With settings) { return drop(x, settings, effect); };
}

/// The last `shared` axes share a draw, or with 0, all but the first two.
Meaning drops_channels(std::size_t shared, Effect effect) {
  return [=](In x, Settings settings) {
    const std::size_t rank = x[0].shape.size();
    require(shared == 0 ? rank >= 2 : rank == shared + 1 || rank == shared + 2);
    settings.mask_shape = x[0].shape;
    settings.mask_shape->resize(shared == 0 ? 2 : rank - shared);
    settings.mask_shape->resize(rank, 1);
    return drop(x, settings, effect);
  };
}

const std::vector<Kind> drawing = {Kind::floating, Kind::key, Kind::probability};

Operation variant(std::string_view name, const Meaning& meaning,
                  dj::Value (*function)(const dj::Value&, const dj::Value&, const dj::Value&,
                                        bool)) {
  return {name, drawing, meaning,
          [=](Traced x, With settings) { return function(x[1], x[0], x[2], settings.flag); },
          any_mode};
}

dj::Value trace_window(Traced x, With settings) {
  dj::DropoutOptions options{settings.flag, settings.mask_shape, settings.global_shape};
  if (settings.global_shape) options.offset = settings.dims;
  return dj::dropout(x[1], x[0], x[2], options);
}

Array scale_of(In x, With) {
  return pointwise(DType::float64, promoted(x, DType::float64), [](Elements at) {
    const double p = at[0].real;
    if (p == 1) return Element{};
    return Element{p >= 0 && p < 1 ? 1 / (1 - p) : NAN};
  });
}

Array pack(In x, With) {
  require(!x[0].shape.empty());
  const std::int64_t extent = x[0].shape.back();
  Array bytes{DType::uint8, x[0].shape};
  bytes.shape.back() = (extent + 7) / 8;
  bytes.elements.resize(count(bytes.shape));
  for (std::int64_t i = 0; i < count(x[0].shape); ++i) {
    Element& byte = bytes.elements[i / extent * bytes.shape.back() + i % extent / 8];
    byte.integer |= x[0].elements[i].integer << (i % extent % 8);
    byte.slack += x[0].elements[i].slack;
  }
  return bytes;
}

Settings unpacked_extent(Random& random, const Shape& shape) {
  require(!shape.empty());
  return {{std::max<std::int64_t>(shape.back() * 8 - random.pick({0, 0, 1, 3, 7}), 0)}};
}

Array unpack(In x, With settings) {
  const std::int64_t extent = settings.dims[0];
  Array mask{DType::boolean, x[0].shape};
  mask.shape.back() = extent;
  for (std::int64_t i = 0; i < count(mask.shape); ++i) {
    const Element& byte = x[0].elements[i / extent * x[0].shape.back() + i % extent / 8];
    mask.elements.push_back({.integer = byte.integer >> (i % extent % 8) & 1, .slack = byte.slack});
  }
  return mask;
}

std::vector<Operation> make_catalogue() {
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

      {"broadcast_to", {any}, [](In x, With s) { return broadcast(x[0], s.dims); },
       [](Traced x, With s) { return dj::broadcast_to(x[0], s.dims); }, wider_shape},
      {"reshape", {any}, reshape, [](Traced x, With s) { return dj::reshape(x[0], s.dims); },
       regrouped_shape},
      {"permute", {any}, [](In x, With s) { return permute(x[0], s.dims); },
       [](Traced x, With s) { return dj::permute(x[0], dj::Dims(s.dims)); }, any_order},
      {"index", {any},
       [](In x, With s) { return slice(x[0], 0, (s.dims[0] + x[0].shape[0]) % x[0].shape[0]); },
       [](Traced x, With s) { return x[0][s.dims[0]]; }, any_index},
      {"sum", {number}, sum_over,
       [](Traced x, With s) { return dj::sum(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"mean", {floating}, mean,
       [](Traced x, With s) { return dj::mean(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"max", {number}, [](In x, With s) { return largest(x[0], s.dims, s.flag); },
       [](Traced x, With s) { return dj::max(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"softmax", {floating}, [](In x, With s) { return softmax(x[0], s.dims[0], false); },
       [](Traced x, With s) { return dj::softmax(x[0], static_cast<int>(s.dims[0])); }, one_axis},
      {"log_softmax", {floating}, [](In x, With s) { return softmax(x[0], s.dims[0], true); },
       [](Traced x, With s) { return dj::log_softmax(x[0], static_cast<int>(s.dims[0])); }, one_axis},
      {"layer_norm", {floating}, norm(true),
       [](Traced x, With) { return dj::layer_norm(x[0], {}, {}, 0.25); }},
      {"layer_norm_affine", {floating, floating, floating}, norm(true),
       [](Traced x, With) { return dj::layer_norm(x[0], x[1], x[2], 0.25); }},
      {"rms_norm", {floating, floating}, norm(false),
       [](Traced x, With) { return dj::rms_norm(x[0], x[1], 0.25); }},

      {"fold_in", {keys, integer}, fold, [](Traced x, With) { return dj::fold_in(x[0], x[1]); }},
      {"split", {keys}, split, [](Traced x, With s) { return dj::split(x[0], s.dims[0]); },
       [](Random& random, const Shape&) { return Settings{{random.pick({0, 1, 2, 3, 3, 19})}}; }},
      {"save_key", {keys}, [](In x, With) { return Array{DType::saved_key, x[0].shape, x[0].elements}; },
       [](Traced x, With) { return dj::save_key(x[0]); }},
      {"pack_mask", {boolean}, pack, [](Traced x, With) { return dj::pack_mask(x[0]); }},
      {"unpack_mask", {byte}, unpack,
       [](Traced x, With s) { return dj::unpack_mask(x[0], s.dims[0]); }, unpacked_extent},

      variant("dropout", drops_elements(rescaled), dj::dropout),
      variant("feature_dropout", drops_channels(0, rescaled), dj::feature_dropout),
      variant("dropout1d", drops_channels(1, rescaled), dj::dropout1d),
      variant("dropout2d", drops_channels(2, rescaled), dj::dropout2d),
      variant("dropout3d", drops_channels(3, rescaled), dj::dropout3d),
      variant("alpha_dropout", drops_elements(saturated), dj::alpha_dropout),
      variant("feature_alpha_dropout", drops_channels(0, saturated), dj::feature_alpha_dropout),
      {"dropout_with_options", drawing, drops_elements(rescaled), trace_window, any_window},
      {"native_dropout", drawing, drops_elements(rescaled),
       [](Traced x, With s) { return dj::native_dropout(x[1], x[0], x[2], s.flag).first; }, any_mode},
      {"native_dropout_mask", drawing, drops_elements(nullptr),
       [](Traced x, With s) { return dj::native_dropout(x[1], x[0], x[2], s.flag).second; }, any_mode},
      {"native_dropout_backward", {floating, number, number},
       [](In x, With) { return multiply({multiply({x[0], x[1]}), x[2]}); },
       [](Traced x, With) { return dj::native_dropout_backward(x[0], x[1], x[2]); }},
      {"dropout_scale", {probability}, scale_of, [](Traced x, With) { return dj::dropout_scale(x[0]); }},
      {"pure_dropout", drawing,
       [](In x, With s) { return drop({x[0], fold_in(x[1], 0), x[2]}, s, rescaled); },
       [](Traced x, With s) { return dj::pure_dropout(x[1], x[0], x[2], s.flag).first; }, any_mode},
      {"pure_dropout_generator", {key}, [](In x, With) { return fold_in(x[0], 1); },
       [](Traced x, With) { return *dj::pure_dropout(x[0], 1.0, 0.5, false).second; }},
  };
  // clang-format on
  for (const Elementary& function : elementary_functions) rows.push_back(elementary(function));
  return rows;
}

}  // namespace

const std::vector<Operation>& catalogue() {
  static const std::vector<Operation> rows = make_catalogue();
  return rows;
}

const Operation& operation_named(std::string_view name) {
  const auto row = std::ranges::find(catalogue(), name, &Operation::name);
  if (row == catalogue().end()) throw std::logic_error("no operation " + std::string(name));
  return *row;
}

Array fold_in(const Array& keys, std::int64_t data) {
  return fold({keys, integers({}, {data})}, {});
}

}  // namespace reference
