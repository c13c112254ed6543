#pragma once

// How a primitive is written in a program's text. Each file of rules lists its primitives' forms:
//
//   const Form comparison_forms[] = {{less_primitive, "NN>b"}, {where_primitive, "bNN>N"}};
//
// Saved programs depend on these names and meanings, so a released form must stay readable.

#include <dropjit/function.hpp>

#include "jit/graph/graph.hpp"
#include "jit/graph/listed.hpp"

namespace dropjit::jit {

/// One parsed line of a program's text. Its dtypes have been checked against its form's signature,
/// but its shapes and attributes have not been checked yet.
struct Statement {
  const Primitive& primitive;
  Values operands;
  Attributes attributes;
  std::vector<Type> types;  ///< The type of each result.

  /// Records the primitive in the running trace, exactly as the line states it.
  Value record() const;
};

/// Whether `strides` give each index of `shape` a position from 0 to 2^63 - 1. Each extent times
/// its stride must be in that range too, as it is when `shape` is a window of a larger shape.
bool positions_fit(const Shape& shape, const Strides& strides);

class Form : public Listed<Form> {
 public:
  /// Checks the statement's shapes and attributes, throws if they are invalid, and records it. If
  /// an extent of 0 or 1 makes the operation trivial, as in a sum of one term, the reader records
  /// the same simpler nodes as tracing would.
  using Reader = Values (*)(const Statement& statement);

  /// `signature` has a letter for each operand, then `>`, then a letter for each result:
  ///
  ///   a  any dtype      r  a number but bool   i  an integer or bool   k  a key, saved or not
  ///   n  any but a key  f  a float             b  bool    u  uint8     l  int64    s  a saved key
  ///
  /// Capital letters must all be the same dtype. `+` means one or more of the operand before it.
  ///
  /// `attributes` names the entries of `dims`, as in "axis start step". A first name such as
  /// "axes[]" stands for all of `dims`, and the names after it then name the entries of `words`.
  ///
  /// A pointwise primitive needs no `reader`.
  Form(const Primitive& its_primitive, std::string_view its_signature,
       std::string_view its_attributes = {}, Reader its_reader = nullptr) noexcept
      : primitive(its_primitive),
        signature(its_signature),
        attributes(its_attributes),
        reader(its_reader) {}

  const Primitive& primitive;
  std::string_view signature;
  std::string_view attributes;
  Reader reader;
};

}  // namespace dropjit::jit
