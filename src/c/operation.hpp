#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace dropjit::c {

/// The C functions that run a kernel.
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

/// The operations' names, indexed by `Operation`.
inline constexpr std::array<std::string_view, 8> names = {
    "dropout", "dropout_backward", "native_dropout", "native_dropout_backward", "pure_dropout",
    "to",      "fold_in",          "split"};

constexpr std::string_view name_of(Operation operation) {
  return names[static_cast<std::size_t>(operation)];
}

}  // namespace dropjit::c
