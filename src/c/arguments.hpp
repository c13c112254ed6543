#pragma once

// Reads and validates the pointers, option structs and tensors that a C caller passes.

#include <dropjit/dropjit.h>
#include <dropjit/key.hpp>

#include <cstddef>
#include <span>
#include <string_view>

#include "c/errors.hpp"

namespace dropjit::c {

/// The name of a C function's parameter, for error messages.
struct Parameter {
  std::string_view function;
  std::string_view name;
  std::optional<std::size_t> index{};  ///< The item's index, if the parameter is an array.

  Parameter operator[](std::size_t item) const { return {function, name, item}; }
};

std::string to_string(const Parameter& parameter);

/// Dereferences `pointer`. Throws if it is null.
template <class T>
T& required(const Parameter& parameter, T* pointer) {
  if (pointer == nullptr) fail("{} is null", to_string(parameter));
  return *pointer;
}

/// The `size` field that the struct at `given` begins with. Throws if it is not a plausible size.
std::size_t declared_size(const Parameter& parameter, const void* given);

/// Copies a struct that begins with its size into `known`, which must already be zeroed. The struct
/// may be shorter than `known`. It may also be longer, if all its extra bytes are zero.
void read_sized(const Parameter& parameter, const void* given, std::span<std::byte> known);

/// Reads an options struct, whichever release's header the caller was compiled with. Fields that
/// the caller does not give are zero.
template <class Options>
Options read_options(std::string_view function, const Options* given) {
  static_assert(std::has_unique_object_representations_v<Options>,
                "padding may hold garbage where a later release puts a field");
  Options options{};
  if (given != nullptr) {
    read_sized({function, "options"}, given, std::as_writable_bytes(std::span(&options, 1)));
  }
  return options;
}

/// Throws unless `given` is a valid view, of a known dtype and on a known device.
Tensor read_tensor(const Parameter& parameter, const dropjit_tensor* given);

/// A fast path that avoids making a `Tensor`: returns the key if `given` has the layout that
/// `dropjit_key_tensor` makes, and nothing otherwise.
std::optional<Key> read_plain_key(const dropjit_tensor* given);

}  // namespace dropjit::c
