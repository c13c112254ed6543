#include "filters.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "fail.hpp"
#include "words.hpp"

namespace dropjit::tools {
namespace {

struct Spellings {
  std::string_view name;
  std::string_view anywhere{};
  /// Names accepted only as PyTorch's, since NumPy's `float` is float64 and its `byte` is int8.
  std::string_view in_pytorch{};
};

constexpr std::array<Spellings, 12> dtype_spellings{{
    {"float64", "f64 fp64 double"},
    {"float32", "f32 fp32 single", "float"},
    {"float16", "f16 fp16 half"},
    {"bfloat16", "bf16 bfloat"},
    {"int64", "i64 long"},
    {"int32", "i32", "int"},
    {"int16", "i16 short"},
    {"int8", "i8", "char"},
    {"uint8", "u8 ubyte", "byte"},
    {"bool", "boolean bool_"},
    {"uint64", "u64 key"},
    {"saved_key"},
}};

std::string_view dtype_named(std::string_view typed) {
  const std::string lower = lower_case(typed);
  const std::size_t start = lower.find_last_of(".:") + 1;
  const std::string library = lower.substr(0, start);
  const std::string word = lower.substr(start);
  const bool pytorch = library.empty() || library == "torch.";
  const bool known =
      pytorch || has_word("np. numpy. jnp. jax.numpy. ml_dtypes. dtype:: dj::dtype::", library);

  std::vector<std::string_view> names;
  for (const auto& [name, anywhere, in_pytorch] : dtype_spellings) {
    if (known && (word == name || has_word(anywhere, word))) return name;
    if (pytorch && has_word(in_pytorch, word)) return name;
    names.push_back(name);
  }
  fail("--dtype: unknown dtype '{}': use one of {}", typed, fmt::join(names, ", "));
}

/// In an entry's metadata, these words replace the shape of an argument that is not a tensor.
bool is_kind(std::string_view word) { return word == "key" || word == "scalar"; }

std::string without_dashes(std::string_view name) {
  return fmt::to_string(fmt::join(split(name, "-_ "), ""));
}

}  // namespace

DTypeFilter::DTypeFilter(std::string_view list) {
  for (const std::string_view typed : split(list, ", \t\"'[]()")) {
    sorted_names_.push_back(dtype_named(typed));
  }
  std::ranges::sort(sorted_names_);
}

bool DTypeFilter::matches(std::string_view dtypes) const {
  std::vector<std::string_view> own = split(dtypes, ", ");
  std::ranges::sort(own);
  return std::ranges::includes(own, sorted_names_);
}

ShapeFilter::ShapeFilter(std::string_view list) {
  const std::string lower = lower_case(trim(list));
  for (const std::string_view shape : split(lower, "[]()")) {
    if (shape == "torch.size") continue;
    std::vector<std::string> run;
    for (std::string_view word : split(shape, ", x*×")) {
      // A generic kernel has "?" for each extent.
      if (word != "?" && !is_kind(word) && word.find_first_not_of("0123456789") != word.npos) {
        fail("--shape: cannot read '{}': expected extents such as 32x512 or [32, 512]", list);
      }
      while (word.size() > 1 && word.front() == '0') word.remove_prefix(1);
      run.emplace_back(word);
    }
    if (!run.empty()) runs_.push_back(std::move(run));
  }
}

bool ShapeFilter::matches(std::string_view shapes) const {
  return std::ranges::all_of(runs_, [&](const std::vector<std::string>& run) {
    // Whole words only, so that 12 is not found in 512.
    return std::ranges::any_of(split(shapes, "[]"), [&](std::string_view shape) {
      const std::vector<std::string_view> extents = split(shape, ", ");
      return !std::ranges::search(extents, run).empty();
    });
  });
}

bool has_text(std::string_view value, std::string_view wanted) {
  return lower_case(value).find(lower_case(wanted)) != std::string::npos;
}

bool is_target(std::string_view target, std::string_view wanted) {
  const std::string kind = lower_case(wanted);
  if (kind == "cuda" || kind == "gpu") return target.starts_with("sm_");
  if (kind == "cpu") return !target.empty() && !target.starts_with("sm_");
  return has_text(without_dashes(target), without_dashes(wanted));
}

}  // namespace dropjit::tools
