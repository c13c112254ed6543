#include "jit/tensor/dtypes.hpp"

#include <algorithm>

#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using jit::all_dtypes;
using jit::DTypeFacts;

static_assert(std::ranges::all_of(all_dtypes, [](const DTypeFacts& row) {
  return &jit::facts_of(row.dtype) == &row;
}));

const DTypeFacts& checked_facts(DType dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  if (number >= all_dtypes.size()) jit::fail<TypeError>("there is no dtype number {}", number);
  return jit::facts_of(dtype);
}

}  // namespace

std::size_t size_of(DType dtype) { return checked_facts(dtype).bytes; }

std::string to_string(DType dtype) { return std::string(checked_facts(dtype).name); }

Encoding encoding_of(DType dtype) { return checked_facts(dtype).encoding; }

std::optional<DType> find_dtype(Encoding encoding, std::size_t bytes) {
  for (const DTypeFacts& row : all_dtypes) {
    if (row.encoding == encoding && row.bytes == bytes) return row.dtype;
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(std::string_view name) {
  const auto* row = std::ranges::find(all_dtypes, name, &DTypeFacts::name);
  return row != all_dtypes.end() ? std::optional(row->dtype) : std::nullopt;
}

}  // namespace dropjit
