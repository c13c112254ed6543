#include "c/conversions.hpp"

#include "c/lists.hpp"

namespace dropjit::c {
namespace {

/// Throws if a field is set that `kind` does not use: the caller has the wrong kind, or forgot to
/// set it.
void check_unused(const Parameter& parameter, std::int64_t kind, std::string_view field,
                  bool is_set, bool is_used) {
  if (is_set && !is_used) {
    fail("{} sets {}, which its kind, {}, does not use", to_string(parameter), field, kind);
  }
}

void check_kind(const Parameter& parameter, std::int64_t kind, std::int64_t last) {
  if (kind < 0 || kind > last) fail("{} has an unknown kind, {}", to_string(parameter), kind);
}

}  // namespace

Argument read_argument(const Parameter& parameter, const dropjit_argument& given) {
  const auto& [kind, tensor, integer, real] = given;
  check_kind(parameter, kind, DROPJIT_ARGUMENT_REAL);
  check_unused(parameter, kind, "tensor", tensor != nullptr, kind == DROPJIT_ARGUMENT_TENSOR);
  check_unused(parameter, kind, "integer", integer != 0,
               kind == DROPJIT_ARGUMENT_BOOL || kind == DROPJIT_ARGUMENT_INTEGER);
  // Test the bits, since comparing a NaN might trap in the host's floating-point mode.
  check_unused(parameter, kind, "real", std::bit_cast<std::uint64_t>(real) != 0,
               kind == DROPJIT_ARGUMENT_REAL);

  if (kind == DROPJIT_ARGUMENT_BOOL) return integer != 0;
  if (kind == DROPJIT_ARGUMENT_INTEGER) return integer;
  if (kind == DROPJIT_ARGUMENT_REAL) return real;
  if (const std::optional<Key> key = read_plain_key(tensor)) return *key;
  return read_tensor(parameter, tensor);
}

Setting read_setting(const Parameter& parameter, const dropjit_setting& given) {
  const auto& [kind, count, list, integer, string] = given;
  check_kind(parameter, kind, DROPJIT_SETTING_STRING);
  check_unused(parameter, kind, "list or count", list != nullptr || count != 0,
               kind == DROPJIT_SETTING_LIST);
  check_unused(parameter, kind, "integer", integer != 0,
               kind == DROPJIT_SETTING_BOOL || kind == DROPJIT_SETTING_INTEGER);
  check_unused(parameter, kind, "string", string != nullptr, kind == DROPJIT_SETTING_STRING);

  if (kind == DROPJIT_SETTING_BOOL) return integer != 0;
  if (kind == DROPJIT_SETTING_INTEGER) return integer;
  if (kind == DROPJIT_SETTING_STRING) return std::string(&required(parameter, string));
  if (kind == DROPJIT_SETTING_NONE) return {};
  if (count > static_cast<int>(max_rank)) {
    fail("{} has {} integers, past the limit of {}", to_string(parameter), count, max_rank);
  }
  return Dims(read_list(parameter, list, count));
}

dropjit_type describe_type(DType dtype, const Shape& shape) {
  dropjit_type type{};
  static_assert(max_rank < std::extent_v<decltype(type.shape)>, "keys have one more axis");
  type.dtype = {static_cast<std::uint8_t>(encoding_of(dtype)),
                static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
  type.ndim = static_cast<std::int32_t>(shape.size());
  std::ranges::copy(shape, type.shape);
  to_string(dtype).copy(type.dtype_name, sizeof type.dtype_name - 1);
  return type;
}

}  // namespace dropjit::c
