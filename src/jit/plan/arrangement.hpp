#pragma once

// Arranges a kernel's domain as [batch..., rows, columns]. No choice made here changes a result.

#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/fusion.hpp"

namespace dropjit::jit {

/// One axis of the domain, or several axes that were merged because every access allows it.
struct Axis {
  std::int64_t extent = 1;
  std::vector<std::int64_t> strides{};  ///< The stride of each access along this axis.
  bool reduced = false;                 ///< It is reduced block by block.
  bool is_row = false;                  ///< Row reductions run along it.
  bool packed = false;                  ///< Bits are packed along it.
  bool varies_key = false;
};

struct Arrangement {
  std::vector<Axis> batch;  ///< Outermost first.
  Axis rows;
  Axis columns;
  bool draws_down = false;  ///< A mask's stream runs down the rows, and not along the columns.
  bool transposes = false;  ///< Some access `is_transposed`, and the kernel is compiled for that.

  Space space(const Fusion& fusion) const;
};

/// Chooses the columns, the rows and the batch axes. With `generic`, there is a batch axis even for
/// a batch of 1, and the extents affect only one choice: whether tiny members, each with its own
/// key, share a tile.
Arrangement arrange(const Fusion& fusion, bool generic, const Printer& printer);

/// Whether an access loads or stores a tensor that is consecutive along `rows`, and not along
/// `columns`.
bool is_transposed(const Axis& rows, const Axis& columns, const Fusion& fusion, std::size_t access);

}  // namespace dropjit::jit
