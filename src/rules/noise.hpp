#pragma once

#include <dropjit/value.hpp>

#include <string_view>

namespace dropjit::rules {

/// `normal`, for use inside another operation. Errors name `operation`.
Value draw_normal(std::string_view operation, const Value& key, const Shape& shape, DType dtype);

}  // namespace dropjit::rules
