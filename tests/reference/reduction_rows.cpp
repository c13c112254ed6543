// The catalogue's rows for the reductions and the norms.

#include "reference/reductions.hpp"
#include "reference/rows.hpp"

namespace reference {
namespace {

namespace dj = dropjit;

Settings some_axes(Random& random, const Shape& shape) {
  Settings settings = any_order(random, shape);
  if (!shape.empty()) settings.dims.resize(random.one_in(2) ? 1 : 1 + random.below(shape.size()));
  if (!shape.empty() && random.one_in(4)) settings.dims = {-1};
  settings.flag = random.one_in(2);
  return settings;
}

Array sum_over(In x, With settings) { return sum(x[0], settings.dims, settings.flag); }

Array mean(In x, With settings) {
  double terms = 1;
  for (const std::int64_t axis : settings.dims) {
    terms *= static_cast<double>(x[0].shape[axis_of(axis, x[0].shape.size())]);
  }
  return divide({sum_over(x, settings), {DType::float64, {}, {{terms}}, true}}, {});
}

/// Picks a random axis: usually the last, since a reduction along that axis is fused.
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

/// `any`, or `all` if `of_all`.
Meaning truth(bool of_all) {
  return [=](In x, With settings) {
    const Array decisive = pointwise(DType::int64, promoted(x, DType::boolean), [&](Elements at) {
      return Element{.integer = (at[0].integer != 0) != of_all};
    });
    return pointwise(x[0].dtype == DType::uint8 ? DType::uint8 : DType::boolean,
                     {sum(decisive, settings.dims, settings.flag)}, [&](Elements at) {
                       return Element{.integer = (at[0].integer != 0) != of_all};
                     });
  };
}

}  // namespace

std::vector<Operation> reduction_rows() {
  using enum Kind;
  // clang-format off
  return {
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
      {"min", {number}, [](In x, With s) { return smallest(x[0], s.dims, s.flag); },
       [](Traced x, With s) { return dj::min(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"any", {number}, truth(false),
       [](Traced x, With s) { return dj::any(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"all", {number}, truth(true),
       [](Traced x, With s) { return dj::all(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
      {"var", {floating}, [](In x, With s) { return variance(x[0], s.dims, s.flag); },
       [](Traced x, With s) { return dj::var(x[0], dj::Dims(s.dims), 1, s.flag); }, some_axes},
      {"std", {floating}, [](In x, With s) { return deviation(x[0], s.dims, s.flag); },
       [](Traced x, With s) { return dj::std(x[0], dj::Dims(s.dims), 1, s.flag); }, some_axes},
      {"logsumexp", {number},
       [](In x, With s) { return log_sum_exp(promote(x[0], float_type(x)), s.dims, s.flag); },
       [](Traced x, With s) { return dj::logsumexp(x[0], dj::Dims(s.dims), s.flag); }, some_axes},
  };
  // clang-format on
}

}  // namespace reference
