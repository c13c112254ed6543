#pragma once

/// @file
/// Applying operations by name, for bindings to other languages.

#include <dropjit/value.hpp>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace dropjit {

/// An operation's argument that is fixed in the trace. It is absent, a flag, an integer, a list
/// such as a shape or axes, or a string such as a dtype's name.
using Setting = std::variant<std::monostate, bool, std::int64_t, Dims, std::string>;

/// The name of every operation, sorted.
DROPJIT_API std::vector<std::string> operation_names();

/// Applies the operation called `name` in the running trace. `operands` are its arguments that are
/// traced values, and `settings` are the others. Both follow the order of the operation's Python
/// signature, so `sum(x, 0, true)` is `apply_operation("sum", {x}, {Dims{0}, true})`.
///
/// If an argument may be `None` in Python, you may leave it off the end of its list, or pass
/// `Value()` or `Setting()`. A result that is `None` in Python is `Value()`. Throws `ValueError`
/// for an unknown name, and `TypeError` if the arguments do not suit the operation.
DROPJIT_API Values apply_operation(std::string_view name, const Values& operands,
                                   const std::vector<Setting>& settings = {});

}  // namespace dropjit
