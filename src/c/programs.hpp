#pragma once

// The programs behind the C operations. Each is one compiled function, whose settings are the
// options of a call: so its plans are as bounded, and its compiles as few, as any function's.

#include <dropjit/dropjit.h>
#include <dropjit/value.hpp>

#include <array>
#include <string_view>

#include "jit/runtime/signature.hpp"

namespace dropjit::c {

enum class Operation : std::uint8_t {
  dropout,
  dropout_backward,
  native_dropout,
  native_dropout_backward,
  pure_dropout,
  to,
  fold_in,
  split,
};

/// By `Operation`.
inline constexpr std::array<std::string_view, 8> operation_names = {
    "dropout", "dropout_backward", "native_dropout", "native_dropout_backward", "pure_dropout",
    "to",      "fold_in",          "split"};

constexpr std::string_view name_of(Operation operation) {
  return operation_names[static_cast<std::size_t>(operation)];
}

/// The options that a program depends on, checked and written as numbers without allocating.
class SettingsList {
 public:
  /// `choice` is the variant, the dtype to cast to or the count to split into. `inputs` and
  /// `outputs` count the call's tensors.
  SettingsList(Operation operation, std::int64_t choice, const dropjit_options& options,
               std::size_t inputs, std::size_t outputs);

  jit::Settings numbers() const { return {numbers_.data(), size_}; }

 private:
  void add(std::int64_t number) { numbers_[size_++] = number; }
  template <class Integer>
  void add(const Integer* list, std::int64_t count);

  std::array<std::int64_t, jit::max_settings> numbers_;
  std::size_t size_ = 0;
};

/// Traces `operation` on its input tensors, followed by its scalar if it has one.
Values trace(Operation operation, const Values& arguments, jit::Settings settings);

}  // namespace dropjit::c
