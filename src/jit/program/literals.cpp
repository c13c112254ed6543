#include "jit/program/literals.hpp"

#include <bit>
#include <charconv>

#include "jit/program/scanner.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

static_assert(std::endian::native == std::endian::little, "the text's elements are little-endian");

void append_elements(std::string& digits, const Tensor& tensor, const std::uint8_t* start,
                     std::size_t axis) {
  const auto size = static_cast<std::int64_t>(size_of(tensor.dtype()));
  if (axis < tensor.rank()) {
    for (std::int64_t index = 0; index < tensor.shape()[axis]; ++index) {
      append_elements(digits, tensor, start + index * tensor.strides()[axis] * size, axis + 1);
    }
    return;
  }
  for (std::uint8_t byte : std::span(start, size)) {
    if (tensor.dtype() == DType::boolean) byte = byte != 0 ? 1 : 0;
    constexpr std::string_view hexadecimal = "0123456789abcdef";
    digits += {hexadecimal[byte >> 4], hexadecimal[byte & 15]};
  }
}

}  // namespace

std::string write_scalar(DType dtype, std::uint64_t bits) {
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  if (dtype == DType::float64) return text("{}", std::bit_cast<double>(bits));
  return text("{}", static_cast<std::int64_t>(bits));
}

std::uint64_t read_scalar(DType dtype, std::string_view word) {
  if (dtype == DType::float64) return std::bit_cast<std::uint64_t>(number_in<double>(word));
  if (dtype == DType::int64) return static_cast<std::uint64_t>(number_in<std::int64_t>(word));
  if (word != "true" && word != "false") fail("expected true or false, got {}", shown(word));
  return word == "true" ? 1 : 0;
}

std::string write_elements(const Tensor& tensor) {
  std::string digits;
  if (tensor.size() > 0) {
    append_elements(digits, tensor, static_cast<const std::uint8_t*>(tensor.data()), 0);
  }
  return digits;
}

Tensor read_elements(const TensorType& type, std::string_view digits) {
  const std::size_t bytes = byte_count(type.dtype, type.shape);
  if (digits.size() % 2 != 0 || digits.size() / 2 != bytes) {
    fail("the data has {} digits, but its type takes two for each of {} bytes", digits.size(),
         bytes);
  }
  Tensor tensor = Tensor::empty(type.dtype, type.shape);
  for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(tensor.data()), bytes)) {
    const std::string_view pair = digits.substr(0, 2);
    digits.remove_prefix(2);
    if (std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end()) {
      fail("expected two hexadecimal digits in the data, got {}", shown(pair));
    }
    if (type.dtype == DType::boolean && byte > 1) fail("a bool is 00 or 01, got {}", shown(pair));
  }
  return tensor;
}

}  // namespace dropjit::jit
