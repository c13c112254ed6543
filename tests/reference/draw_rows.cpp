// The catalogue's rows for keys, masks and random numbers.

#include <algorithm>
#include <cmath>

#include "reference/rows.hpp"
#include "support/stream.hpp"

namespace reference {
namespace {

namespace dj = dropjit;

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

/// The position in the mask stream of each element of a tensor of `shape`.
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

/// A kind of dropout: its result for an `x` that is kept or dropped, at the drop rate `p`.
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

/// Channel dropout. The last `shared` axes share one mask element. If `shared` is 0, all axes but
/// the first two do.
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

/// `uniform` or `normal`. The operands are `(x, key)`, and `x` gives only the shape and dtype.
Array noise(In x, bool is_normal) {
  const DType dtype = x[0].dtype;
  return pointwise(dtype, {x[1], positions(x[0].shape, {})}, [&](Elements at) -> Element {
    if (!is_normal) return {test::uniform(key_of(at[0]), at[1].integer, dtype)};
    const double z = test::normal(key_of(at[0]), at[1].integer, dtype);
    return {.real = z, .slack = test::normal_bound * ulp(dtype, z)};
  });
}

Array with_gaussian_noise(In x, With settings) {
  const Array p = broadcast(promote(x[2], DType::float64), x[0].shape);
  if (!settings.flag) return x[0];
  const Array factor = pointwise(x[0].dtype, {p, noise(x, true)}, [&](Elements at) -> Element {
    const double chance = at[0].real;
    if (chance == 1) return {0};
    const double change = std::sqrt(chance / (1 - chance)) * at[1].real;
    return {.real = 1 + change, .slack = 3 * ulp(x[0].dtype, 1 + std::abs(change))};
  });
  return multiply({x[0], factor});
}

}  // namespace

std::vector<Operation> draw_rows() {
  using enum Kind;
  // clang-format off
  return {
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
      variant("gaussian_dropout", with_gaussian_noise, dj::gaussian_dropout),
      {"keep_mask", drawing, [](In x, With) { return drop(x, {}, nullptr); },
       [](Traced x, With) { return dj::keep_mask(x[1], x[0].shape(), x[2]); }, any_mode},
      {"uniform", {floating, key}, [](In x, With) { return noise(x, false); },
       [](Traced x, With) { return dj::uniform(x[1], x[0].shape(), x[0].dtype()); }, any_mode},
      {"normal", {floating, key}, [](In x, With) { return noise(x, true); },
       [](Traced x, With) { return dj::normal(x[1], x[0].shape(), x[0].dtype()); }, any_mode},
  };
  // clang-format on
}

Array fold_in(const Array& keys, std::int64_t data) {
  return fold({keys, integers({}, {data})}, {});
}

}  // namespace reference
