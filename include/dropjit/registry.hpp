#pragma once

// The operations by name, for a binding to another language.

#include <dropjit/value.hpp>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace dropjit {

/// An operation's argument that is fixed in the trace: absent, a flag, an integer, a shape or axes,
/// or a name such as a dtype's.
using Setting = std::variant<std::monostate, bool, std::int64_t, Dims, std::string>;

/// The name of every operation, sorted.
DROPJIT_API std::vector<std::string> operation_names();

/// Applies an operation in the running trace. Its operands and its settings each come in the order
/// of its Python signature. One that may be None there may be left off the end, or be given as
/// `Value()` or `Setting()`. A result that is None there is `Value()`.
/// Throws `ValueError` for an unknown name, and `TypeError` if the arguments do not suit it.
DROPJIT_API Values apply_operation(std::string_view name, const Values& operands,
                                   const std::vector<Setting>& settings = {});

}  // namespace dropjit
