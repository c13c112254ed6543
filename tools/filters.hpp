#pragma once

// The filters of `cache list`. They accept the usual spellings of dtypes, shapes and targets.

#include <string>
#include <string_view>
#include <vector>

namespace dropjit::tools {

/// Matches kernels that have an argument of each of the given dtypes.
class DTypeFilter {
 public:
  DTypeFilter() = default;
  /// Reads a list such as "fp32, torch.bfloat16". An unknown name is a `ValueError`.
  explicit DTypeFilter(std::string_view list);

  bool matches(std::string_view dtypes) const;

 private:
  std::vector<std::string_view> sorted_names_;
};

/// Matches kernels in which each given run of extents appears, in sequence, in some argument's
/// shape.
class ShapeFilter {
 public:
  ShapeFilter() = default;
  /// Reads "32x512", "(32, 512)" or "key, [32, 512], [512]". Anything else is a `ValueError`.
  explicit ShapeFilter(std::string_view list);

  bool matches(std::string_view shapes) const;

 private:
  std::vector<std::vector<std::string>> runs_;
};

/// Whether `value` contains `wanted`, ignoring case.
bool has_text(std::string_view value, std::string_view wanted);

/// Whether `wanted` is the target's kind, "cpu" or "cuda", or a part of its name such as "sm90".
bool is_target(std::string_view target, std::string_view wanted);

}  // namespace dropjit::tools
