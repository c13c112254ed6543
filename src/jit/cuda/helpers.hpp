#pragma once

#include <set>
#include <string>
#include <string_view>

namespace dropjit::jit::cuda {

/// Collects the functions from templates/cuda/helpers that a kernel's text needs.
class Helpers {
 public:
  /// Records that the kernel needs <helper>.cu, and returns `helper`.
  std::string_view use(std::string_view helper);
  /// The text of every helper in use.
  std::string definitions() const;

 private:
  std::set<std::string_view> used_;
};

}  // namespace dropjit::jit::cuda
