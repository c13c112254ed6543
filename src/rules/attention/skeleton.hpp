#pragma once

// Fills the slots of templates/llvm/attention, whose README.md explains the words used here.

#include <set>

#include "rules/attention/blocking.hpp"

namespace dropjit::rules::sdpa {

class Skeleton {
 public:
  /// `part` names the template. `names` are this kernel's own buffers, which follow the operands
  /// that every kernel has.
  Skeleton(std::string_view part, const jit::Node& node, const jit::CustomLayout& layout,
           const Blocking& blocking, const std::vector<std::string>& names);

  /// These two reserve `count` rows or lines of scratch, which the template addresses as `%name`.
  void add_rows(std::string_view name, std::int64_t count);
  void add_lines(std::string_view name, std::int64_t count);
  void add_number(std::string name, std::int64_t value);

  /// Returns the kernel. `products` is the number of matrix products that it does for each block.
  jit::CustomKernel finish(std::int64_t tiles, int products) &&;

 private:
  void add_blocking();
  void add_axes(const Shape& q, const Strides& stream);
  void add_buffer(const std::string& name, const jit::Placement& placement, bool is_result);
  /// The arguments of `@offset` after the first, for a buffer or a mask stream with these strides.
  /// They are strides along `[..., H]`, or along `[..., G]` if `of_groups`.
  std::string add_strides(const std::string& name, const Strides& strides, bool of_groups);
  std::string add_transfer(DType dtype, bool is_result);
  void add_area(std::string_view name, std::int64_t bytes);
  void add_index_functions();
  void add_softmax_functions(DType mask);

  Extents extents_;
  Blocking blocking_;
  DType dtype_;  ///< The dtype of the scratch arrays.
  std::int64_t element_bytes_;
  Shape axes_;  ///< `[..., G, H / G]`
  std::set<std::string> transfers_;
  jit::CustomKernel kernel_;
};

}  // namespace dropjit::rules::sdpa
