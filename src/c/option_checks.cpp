#include "c/option_checks.hpp"

#include "c/errors.hpp"
#include "c/settings.hpp"

namespace dropjit::c {
namespace {

bool has_variants(Operation operation) {
  return operation == Operation::dropout || operation == Operation::dropout_backward;
}

bool has_probability(Operation operation) {
  return has_variants(operation) || operation == Operation::native_dropout ||
         operation == Operation::pure_dropout;
}

/// An option that could have no effect is the caller's mistake, so it is an error and not ignored.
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

}  // namespace

void check_options(Operation operation, std::int64_t choice, const dropjit_options& options,
                   std::size_t inputs, std::size_t outputs) {
  check_dropout_options(operation, choice, options);
  check_batch_options(name_of(operation), options, inputs, outputs);
}

}  // namespace dropjit::c
