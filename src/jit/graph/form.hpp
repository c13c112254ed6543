#pragma once

// How a primitive stands in a program's text. A file of rules lists the forms of its primitives:
//
//   const Form comparison_forms[] = {{less_primitive, "NN>b"}, {where_primitive, "bNN>N"}};
//
// Saved programs hold these names and meanings, so a form that was released stays readable.

#include <dropjit/function.hpp>

#include "jit/graph/graph.hpp"
#include "jit/graph/listed.hpp"

namespace dropjit::jit {

/// A line of a program's text. Its dtypes suit its form's signature. The rest is not checked yet.
struct Statement {
  const Primitive& primitive;
  Values operands;
  Attributes attributes;
  std::vector<Type> types;  ///< Of each result.

  /// Records the primitive just as it is stated.
  Value record() const;
};

/// Whether `strides` give each index of `shape` a position from 0 to 2^63 - 1. Each extent times
/// its stride must fit too, as in a window of any larger shape.
bool positions_fit(const Shape& shape, const Strides& strides);

class Form : public Listed<Form> {
 public:
  /// Throws unless the statement's shapes and attributes are valid, and records it. Where an extent
  /// of 0 or 1 leaves nothing to do, it records what tracing would have.
  using Reader = Values (*)(const Statement& statement);

  /// `signature` has a letter for each operand, then `>`, then a letter for each result:
  ///
  ///   a  any dtype      r  a number but bool   i  an integer or bool   k  a key, saved or not
  ///   n  any but a key  f  a float             b  bool    u  uint8     l  int64    s  a saved key
  ///
  /// All capitals in it stand for one dtype. `+` repeats the operand before it.
  ///
  /// `attributes` names the entries of `dims`, as in "axis start step". A first name such as
  /// "axes[]" stands for all of `dims`, and those after it then name the `words`.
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
