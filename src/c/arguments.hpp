#pragma once

// Reading what a C caller passes, with no trust in it.

#include <dropjit/dropjit.h>
#include <dropjit/key.hpp>

#include <cstddef>
#include <span>
#include <string_view>

#include "c/errors.hpp"

namespace dropjit::c {

/// A parameter, as errors name it.
struct Parameter {
  std::string_view function;
  std::string_view name;
  std::optional<std::size_t> index{};  ///< Of an item, if the parameter is an array.

  Parameter operator[](std::size_t item) const { return {function, name, item}; }
};

std::string to_string(const Parameter& parameter);

/// What `pointer` points at.
template <class T>
T& required(const Parameter& parameter, T* pointer) {
  if (pointer == nullptr) fail("{} is null", to_string(parameter));
  return *pointer;
}

/// The bytes of a struct that begins with its size.
std::size_t declared_size(const Parameter& parameter, const void* given);

/// Copies such a struct into `known`, which is zeroed. It may be shorter, or longer by zeros.
void read_sized(const Parameter& parameter, const void* given, std::span<std::byte> known);

/// Options from any release's header. Those that are not given are zero.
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

/// The key, if `given` is laid out as `dropjit_key_tensor`'s are. It spares making a `Tensor`.
std::optional<Key> read_plain_key(const dropjit_tensor* given);

}  // namespace dropjit::c
