#pragma once

// What the writer and the reader of a program's text agree on.

#include <string>
#include <string_view>
#include <vector>

#include "jit/graph/form.hpp"

namespace dropjit::jit {

/// The format that is written. Every earlier one is read too.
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
  std::size_t index = 0;  ///< Of a dim or a word.
};

std::vector<Field> fields_of(const Form& form);

/// Whether a primitive's label is the operation that its errors name.
inline bool names_operation(const Primitive& primitive) {
  return primitive.draws || primitive.check != nullptr;
}

/// A dtype as the text has it. Its keys have no trailing 2, so they are not called uint64.
std::string spelling_of(DType dtype);
/// As "float32 [4, 8]", "key []" or "float64 number".
std::string spelling_of(const Type& type);

}  // namespace dropjit::jit
