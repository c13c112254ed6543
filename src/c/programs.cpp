#include "c/programs.hpp"

#include <dropjit/dropjit.hpp>

#include "jit/text/format.hpp"

namespace dropjit::c {
namespace {

using jit::fail;
using BatchAxes = std::vector<std::optional<int>>;

constexpr std::int64_t no_list = -1;

using Variant = Value (*)(const Value& key, const Value& x, const Value& p, bool train);

/// By `dropjit_variant`.
constexpr std::array<Variant, 7> variants = {
    dropout,       feature_dropout,      dropout1d, dropout2d, dropout3d,
    alpha_dropout, feature_alpha_dropout};

constexpr std::array<Randomness, 3> modes = {Randomness::error, Randomness::same,
                                             Randomness::different};

bool has_variants(Operation operation) {
  return operation == Operation::dropout || operation == Operation::dropout_backward;
}

bool has_probability(Operation operation) {
  return has_variants(operation) || operation == Operation::native_dropout ||
         operation == Operation::pure_dropout;
}

/// An option that could have no effect is a mistake, and is not passed over in silence.
void check_dropout_options(Operation operation, std::int64_t choice,
                           const dropjit_options& options) {
  const std::string_view name = name_of(operation);
  if (has_variants(operation) && (choice < 0 || choice >= std::ssize(variants))) {
    fail("{}: there is no variant number {}", name, choice);
  }
  if (!has_probability(operation) && (options.p != nullptr || options.eval != 0)) {
    fail("{}: it draws nothing, and takes neither options.p nor options.eval", name);
  }
  if (!options.mask_shape && !options.global_shape && !options.offset) return;
  if (!has_variants(operation) || choice != DROPJIT_DROPOUT) {
    fail("{}: mask_shape, global_shape and offset go only with the variant DROPJIT_DROPOUT", name);
  }
  if (options.member_rank < 1 || options.member_rank > static_cast<int>(max_rank)) {
    fail("{}: options.member_rank must be between 1 and {}, got {}", name, max_rank,
         options.member_rank);
  }
}

void check_axes(std::string_view name, std::string_view side, const std::int32_t* axes,
                std::int64_t count, std::size_t tensors) {
  if (axes == nullptr && count != 0) {
    fail("{0}: options.{1}_dims is null, but {1}_dims_count is {2}", name, side, count);
  }
  if (axes != nullptr && count != static_cast<std::int64_t>(tensors)) {
    fail("{0}: options.{1}_dims_count must be {2}, one for each {1}put tensor, got {3}", name, side,
         tensors, count);
  }
}

void check_batch_options(std::string_view name, const dropjit_options& options, std::size_t inputs,
                         std::size_t outputs) {
  check_axes(name, "in", options.in_dims, options.in_dims_count, inputs);
  check_axes(name, "out", options.out_dims, options.out_dims_count, outputs);
  if (options.randomness < 0 || options.randomness >= std::ssize(modes)) {
    fail("{}: there is no randomness number {}", name, options.randomness);
  }
  const bool batched = options.in_dims != nullptr || options.batch_size != 0;
  if (!batched && (options.out_dims != nullptr || options.randomness != 0)) {
    fail("{}: out_dims and randomness need a batch: set options.in_dims or batch_size", name);
  }
}

/// A `SettingsList`, read back. The members are in its order.
class Program {
 public:
  explicit Program(jit::Settings settings) : unread_(settings) {}

  Values trace(Operation operation, const Values& arguments) const {
    const Function member = [&](const Values& values) { return trace_member(operation, values); };
    if (!in_dims_ && batch_size_ == 0) return member.call(arguments);

    // The scalar, if any, is the argument after the tensors.
    BatchAxes in_dims = batch_axes(in_dims_.value_or(Dims()));
    in_dims.resize(arguments.size(), unbatched);
    if (operation == Operation::dropout_backward) return backward(member, in_dims, arguments);
    return batched(member, in_dims, out_dims_ ? BatchDims(batch_axes(*out_dims_)) : BatchDims(0))
        .call(arguments);
  }

 private:
  std::int64_t number() {
    const std::int64_t first = unread_.front();
    unread_ = unread_.subspan(1);
    return first;
  }

  std::optional<Dims> list() {
    const std::int64_t count = number();
    if (count == no_list) return std::nullopt;
    Dims values;
    while (std::ssize(values) < count) values.push_back(number());
    return values;
  }

  static BatchAxes batch_axes(const Dims& dims) {
    BatchAxes axes;
    for (const std::int64_t axis : dims) {
      axes.push_back(axis == DROPJIT_UNBATCHED ? unbatched : std::optional(static_cast<int>(axis)));
    }
    return axes;
  }

  Function batched(const Function& member, BatchDims in_dims, BatchDims out_dims) const {
    return vmap(member,
                {.in_dims = std::move(in_dims),
                 .out_dims = std::move(out_dims),
                 .randomness = randomness_,
                 .batch_size = batch_size_ != 0 ? std::optional(batch_size_) : std::nullopt});
  }

  /// The axes are those of the forward call, so the gradients of x and y trade places.
  Values backward(const Function& member, BatchAxes in_dims, const Values& arguments) const {
    const std::optional<int> of_y = out_dims_ ? batch_axes(*out_dims_).front() : 0;
    const std::optional<int> of_x = std::exchange(in_dims[1], of_y);
    if (of_x && !of_y) fail("dropout_backward: x is batched, but out_dims marks y unbatched");
    const Value gradients =
        batched(member, in_dims, {of_y ? of_x.value_or(0) : of_y}).call(arguments);
    return {of_y && !of_x ? sum(gradients, 0) : gradients};
  }

  Value drop(const Value& key, const Value& x, const Value& p) const {
    return choice_ == DROPJIT_DROPOUT ? dropout(key, x, p, dropout_)
                                      : variants.at(choice_)(key, x, p, dropout_.train);
  }

  Values trace_member(Operation operation, const Values& in) const {
    switch (operation) {
      case Operation::dropout: return {drop(in[0], in[1], in[2])};
      case Operation::dropout_backward:
        // Every variant is affine in x, so any x of the right type gives the same pullback.
        return vjp([&](const Value& x) { return drop(in[0], x, in[2]); }, in[1]).pullback(in[1]);
      case Operation::native_dropout: {
        const auto [y, mask] = native_dropout(in[0], in[1], in[2], dropout_.train);
        return {y, mask};
      }
      case Operation::native_dropout_backward:
        return {native_dropout_backward(in[0], in[1], in[2])};
      case Operation::pure_dropout: {
        if (in.size() == 2) return {pure_dropout(std::nullopt, in[0], in[1]).first};
        const auto [y, next] = pure_dropout(in[0], in[1], in[2], dropout_.train);
        return {y, *next};
      }
      case Operation::to: return {to(in[0], static_cast<DType>(choice_))};
      case Operation::fold_in: return {fold_in(in[0], in[1])};
      case Operation::split: break;
    }
    return {split(in[0], choice_)};
  }

  jit::Settings unread_;
  std::int64_t choice_ = number();
  std::optional<Dims> in_dims_ = list();
  std::optional<Dims> out_dims_ = list();
  std::int64_t batch_size_ = number();
  Randomness randomness_ = modes.at(number());
  DropoutOptions dropout_{
      .train = number() != 0, .mask_shape = list(), .global_shape = list(), .offset = list()};
};

}  // namespace

template <class Integer>
void SettingsList::add(const Integer* list, std::int64_t count) {
  add(list != nullptr ? count : no_list);
  for (std::int64_t index = 0; list != nullptr && index < count; ++index) add(list[index]);
}

SettingsList::SettingsList(Operation operation, std::int64_t choice, const dropjit_options& options,
                           std::size_t inputs, std::size_t outputs) {
  check_dropout_options(operation, choice, options);
  check_batch_options(name_of(operation), options, inputs, outputs);
  add(choice);
  add(options.in_dims, options.in_dims_count);
  add(options.out_dims, options.out_dims_count);
  add(options.batch_size);
  add(options.randomness);
  add(options.eval == 0 ? 1 : 0);
  add(options.mask_shape, options.member_rank);
  add(options.global_shape, options.member_rank);
  add(options.offset, options.member_rank);
}

Values trace(Operation operation, const Values& arguments, jit::Settings settings) {
  return Program(settings).trace(operation, arguments);
}

}  // namespace dropjit::c
