#pragma once

// The catalogue has a row for every operation: what the operation takes, its reference
// implementation (`meaning`), and how to call it in the library (`trace`).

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
  keys,  ///< An array of keys, of any rank.
};

struct Operation {
  std::string_view name;
  std::vector<Kind> operands;
  /// Throws `Refused` where the operation is not defined.
  std::function<Array(const Arrays&, const Settings&)> meaning;
  std::function<dropjit::Value(const dropjit::Values&, const Settings&)> trace;
  /// Picks random settings that suit the shape of the first operand.
  Settings (*choose)(Random&, const Shape&) = nullptr;
};

const std::vector<Operation>& catalogue();
const Operation& operation_named(std::string_view name);

/// `fold_in` of each key with one number.
Array fold_in(const Array& keys, std::int64_t data);

}  // namespace reference
