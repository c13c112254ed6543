#include "jit/cpu/types.hpp"

#include <bit>

#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

std::string constant_vector(Scalar type, int lanes, const std::function<int(int)>& item) {
  const std::string prefix = type_name(type) + " ";
  std::string vector = "<";
  for (int lane = 0; lane < lanes; ++lane) {
    vector.append(lane > 0 ? ", " : "").append(prefix).append(std::to_string(item(lane)));
  }
  return vector + ">";
}

}  // namespace

std::string type_name(Scalar type, int lanes) {
  if (lanes > 1) return vector_type(type, lanes);
  if (is_float(type)) return type == Scalar::f32 ? "float" : "double";
  return text("i{}", bit_width(type));
}

std::string vector_type(Scalar type, int lanes) {
  if (type == Scalar::pair) return text("{{ <{} x i64>, <{} x i64> }}", lanes, lanes);
  return text("<{} x {}>", lanes, type_name(type));
}

std::string type_suffix(Scalar type, int lanes) {
  return text("{}{}{}", lanes > 1 ? text("v{}", lanes) : "", is_float(type) ? 'f' : 'i',
              bit_width(type));
}

// A float is written in hexadecimal, which no locale can change. LLVM wants the bits of the double
// that has the same value.
std::string literal(Scalar type, std::uint64_t bits) {
  if (type == Scalar::boolean) return bits != 0 ? "true" : "false";
  if (type == Scalar::f32) {
    const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    bits = std::bit_cast<std::uint64_t>(static_cast<double>(single));
  }
  if (is_float(type)) return text("0x{:016X}", bits);
  const int spare = 64 - bit_width(type);
  return text("{}", static_cast<std::int64_t>(bits << spare) >> spare);
}

std::string lane_numbers(Scalar type, int lanes) {
  return constant_vector(type, lanes, std::identity());
}

std::string shuffle_mask(int lanes, const std::function<int(int)>& source) {
  return vector_type(Scalar::i32, lanes) + " " + constant_vector(Scalar::i32, lanes, source);
}

}  // namespace dropjit::jit::cpu
