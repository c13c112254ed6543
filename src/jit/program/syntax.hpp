#pragma once

// The syntax of a program's text, which the writer and the reader share.

#include <string>
#include <string_view>
#include <vector>

#include "jit/graph/form.hpp"

namespace dropjit::jit {

/// The format version that the writer uses. The reader also accepts every earlier version.
inline constexpr std::int64_t program_format = 1;

/// The limits on the `batching` lines, which only describe the program.
inline constexpr std::size_t max_batching_lines = 64;
inline constexpr std::size_t max_batching_length = 1000;

/// The form of the primitive that has this name, or null.
const Form* find_form(std::string_view name);

/// An attribute in the text, and where a node keeps it.
struct Field {
  enum class Place : std::uint8_t { all_dims, dim, word };

  std::string_view name;
  Place place;
  std::size_t index = 0;  ///< Its position in `dims` or in `words`.
};

std::vector<Field> fields_of(const Form& form);

/// Whether the primitive's nodes are labelled with the name of an operation, for error messages.
inline bool names_operation(const Primitive& primitive) {
  return primitive.draws || primitive.check != nullptr;
}

/// A dtype's name in a program's text. Keys are called "key" and not "uint64", since their shapes
/// in the text leave out the last axis of two words.
std::string spelling_of(DType dtype);
/// A type in a program's text, such as "float32 [4, 8]", "key []" or "float64 number".
std::string spelling_of(const Type& type);

}  // namespace dropjit::jit
