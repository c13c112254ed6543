#pragma once

#include <dropjit/value.hpp>

#include <string_view>

namespace dropjit::rules {

/// `normal`, for another operation that has checked the operands and is named in errors.
Value draw_normal(std::string_view operation, const Value& key, const Shape& shape, DType dtype);

}  // namespace dropjit::rules
