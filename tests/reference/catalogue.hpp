#pragma once

// Every operation, in one row each: what it takes, what it means, and how the library spells it.

#include <dropjit/dropjit.hpp>

#include <optional>
#include <string_view>

#include "reference/array.hpp"
#include "reference/random.hpp"

namespace reference {

/// What an operation takes besides its operands.
struct Settings {
  Shape dims{};  ///< A shape, axes, an index, a count or a window's offset.
  std::optional<DType> dtype{};
  bool flag = true;  ///< `train` or `keepdim`.
  std::optional<Shape> mask_shape{};
  std::optional<Shape> global_shape{};
};

/// What an operand must be.
enum class Kind : std::uint8_t {
  any,
  number,
  floating,
  integer,
  boolean,
  byte,
  probability,
  key,
  keys,  ///< Of any rank.
};

struct Operation {
  std::string_view name;
  std::vector<Kind> operands;
  /// Throws `Refused` where the operation is not defined.
  std::function<Array(const Arrays&, const Settings&)> meaning;
  std::function<dropjit::Value(const dropjit::Values&, const Settings&)> trace;
  /// Draws settings to suit the shape of the first operand.
  Settings (*choose)(Random&, const Shape&) = nullptr;
};

const std::vector<Operation>& catalogue();
const Operation& operation_named(std::string_view name);

/// `fold_in` of each key with one number.
Array fold_in(const Array& keys, std::int64_t data);

}  // namespace reference
