#include "c/functions.hpp"

#include <dropjit/dropjit.hpp>

#include "c/errors.hpp"
#include "c/settings.hpp"

namespace dropjit::c {
namespace {

using BatchAxes = std::vector<std::optional<int>>;

BatchAxes batch_axes(const Dims& dims) {
  BatchAxes axes;
  for (const std::int64_t axis : dims) {
    axes.push_back(axis == DROPJIT_UNBATCHED ? unbatched : std::optional(static_cast<int>(axis)));
  }
  return axes;
}

Value drop(const Configuration& given, const Value& key, const Value& x, const Value& p) {
  if (given.choice == DROPJIT_DROPOUT) return dropout(key, x, p, given.dropout);
  return apply_operation(variants.at(given.choice), {key, x, p}, {given.dropout.train});
}

Values trace_member(Operation operation, const Configuration& given, const Values& in) {
  const std::string_view name = name_of(operation);
  switch (operation) {
    case Operation::dropout: return {drop(given, in[0], in[1], in[2])};
    case Operation::dropout_backward:
      // Every variant is affine in x, so any x of the right type gives the same pullback.
      return vjp([&](const Value& x) { return drop(given, in[0], x, in[2]); }, in[1])
          .pullback(in[1]);
    case Operation::pure_dropout:
      if (in.size() == 2) return {pure_dropout(std::nullopt, in[0], in[1]).first};
      [[fallthrough]];
    case Operation::native_dropout: return apply_operation(name, in, {given.dropout.train});
    case Operation::to: return {to(in[0], static_cast<DType>(given.choice))};
    case Operation::split: return apply_operation(name, in, {given.choice});
    case Operation::native_dropout_backward:
    case Operation::fold_in: break;
  }
  return apply_operation(name, in);
}

Function batched(const Configuration& given, const Function& member, BatchDims in_dims,
                 BatchDims out_dims) {
  return vmap(member, {.in_dims = std::move(in_dims),
                       .out_dims = std::move(out_dims),
                       .randomness = given.randomness,
                       .batch_size =
                           given.batch_size != 0 ? std::optional(given.batch_size) : std::nullopt});
}

/// Batches `dropout_backward`. The caller gives the forward call's axes, so `grad_y`, an input
/// here, takes y's axis from `out_dims`, and `grad_x` takes x's axis from `in_dims`.
Values batched_backward(const Configuration& given, const Function& member, BatchAxes in_dims,
                        const Values& arguments) {
  const std::optional<int> of_y = given.out_dims ? batch_axes(*given.out_dims).front() : 0;
  const std::optional<int> of_x = std::exchange(in_dims[1], of_y);
  if (of_x && !of_y) fail("dropout_backward: x is batched, but out_dims marks y unbatched");
  const Value gradients =
      batched(given, member, in_dims, {of_y ? of_x.value_or(0) : of_y}).call(arguments);
  return {of_y && !of_x ? sum(gradients, 0) : gradients};
}

}  // namespace

Function function_of(Operation operation, IntegerSettings settings) {
  const Configuration given = read_settings(settings);
  Function member = [=](const Values& in) { return trace_member(operation, given, in); };
  if (!given.in_dims && given.batch_size == 0) return member;

  return [=](const Values& arguments) {
    // The scalar, if any, is the argument after the tensors.
    BatchAxes in_dims = batch_axes(given.in_dims.value_or(Dims()));
    in_dims.resize(arguments.size(), unbatched);
    if (operation == Operation::dropout_backward) {
      return batched_backward(given, member, in_dims, arguments);
    }
    const BatchDims out_dims = given.out_dims ? BatchDims(batch_axes(*given.out_dims)) : 0;
    return batched(given, member, in_dims, out_dims).call(arguments);
  };
}

}  // namespace dropjit::c
