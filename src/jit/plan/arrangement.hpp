#pragma once

// Arranges a kernel's domain as [batch..., rows, columns]. No choice made here changes a result.

#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/fusion.hpp"

namespace dropjit::jit {

/// One axis of the domain, or several that every access walks as one.
struct Axis {
  std::int64_t extent = 1;
  std::vector<std::int64_t> strides{};  ///< Of each access.
  bool reduced = false;                 ///< Block by block.
  bool is_row = false;                  ///< Row reductions run along it.
  bool packed = false;                  ///< Bits are packed along it.
  bool varies_key = false;
};

struct Arrangement {
  std::vector<Axis> batch;  ///< Outermost first.
  Axis rows;
  Axis columns;
  bool draws_down = false;  ///< The rows, and not the columns, run along a mask's stream.
  bool transposes = false;  ///< Some access `is_transposed`, and the kernel is to know that.

  Space space(const Fusion& fusion) const;
};

/// With `generic`, there is a batch axis even for a batch of 1. How long the axes are then decides
/// only whether tiny members, each with its own key, share a tile on a CPU.
Arrangement arrange(const Fusion& fusion, bool generic, const Printer& printer);

/// Whether an access reads or writes a tensor that is consecutive along `rows`, and not `columns`.
bool is_transposed(const Axis& rows, const Axis& columns, const Fusion& fusion, std::size_t access);

}  // namespace dropjit::jit
