#pragma once

#include <cstdint>
#include <string>

#include "jit/emit/custom.hpp"
#include "jit/emit/geometry.hpp"
#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// A fused kernel's iteration space, before it is cut into tiles.
struct Space {
  std::int64_t batch = 1;  ///< The product of the batch extents.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  Reduced reduced = Reduced::none;
  std::size_t totals = 0;   ///< How many reductions run along the rows.
  bool whole_rows = false;  ///< Whether a tile has all the columns, and not just a block of them.
  /// How many tensors have a smaller stride along the rows than along the columns, other than 0.
  std::size_t transposed = 0;
  bool draws_down = false;           ///< Whether a mask's stream runs down the rows.
  std::int64_t block = block_terms;  ///< The terms in a block of the reduced axis.
};

/// One round of a reduction, which leaves a result for each block of terms.
struct Round {
  std::int64_t elements = 1;  ///< The number of terms in the whole tensor.
  std::int64_t terms = 1;     ///< The number of terms along the reduced axis.
  std::int64_t row = 0;  ///< The row length if its kernel also works row by row, and otherwise 0.
  bool is_contiguous = false;  ///< Whether the reduced axis is likely to run along memory.
};

/// A space, cut into tiles.
struct Tiling {
  Space space;
  Tile tile;
  std::int64_t tiles = 1;
  std::int64_t widest = 0;  ///< As in `Kernel`.
  bool generic = false;
};

struct Printed {
  std::string source;
  /// The scratch that the text needs on top of `Geometry::scratch_bytes`.
  std::size_t scratch_bytes = 0;
};

/// Turns kernels into source text for one target, and answers the planner's questions about that
/// target. Neither the target's hardware nor its compiler has to be present.
class Printer {
 public:
  virtual ~Printer() = default;

  virtual DeviceKind device_kind() const = 0;
  /// The elements in one of the target's vectors.
  virtual int lanes() const { return 1; }
  /// The CPU threads that share a kernel's tiles.
  virtual int cpu_threads() const { return 1; }

  /// The preferred tile size for `space`. The planner then overrides the extent along a reduced
  /// axis, and rounds the columns up to a multiple of `column_granule`.
  virtual Tile tile(const Space& space) const = 0;
  /// The extents of the CUDA block that runs the tiles of `tiling`.
  virtual std::array<unsigned, 3> threads(const Tiling& /*tiling*/) const { return {1, 1, 1}; }
  /// Whether there are too few rows to keep the device busy, if each row is reduced by one tile.
  virtual bool has_too_few(std::int64_t rows, std::int64_t columns) const = 0;
  /// The order of sums within a block. If there are no accumulators, sums are pairwise: neighbours
  /// are added, then neighbouring sums, and so on. Every block size that is a power of two then
  /// gives the same bits.
  virtual std::optional<Accumulators> accumulators() const = 0;
  /// The number of terms in a block of this round. If sums are pairwise, the printer may choose
  /// another power of two, which is at least `column_granule` unless `round.row` is set. If it is
  /// set, a block of 1 tells the planner to run the round in a separate kernel.
  virtual std::int64_t block(const Round& /*round*/) const { return block_terms; }
  /// Whether a tile of whole rows should hold all the accumulators of its totals, and combine them
  /// itself. Otherwise each tile acts as one accumulator.
  virtual bool keeps_accumulators(std::int64_t /*rows*/, std::int64_t /*columns*/) const {
    return false;
  }
  /// Whether it can print `keep_down`.
  virtual bool draws_down() const { return false; }
  /// Whether it can print `scale`.
  virtual bool has_scale() const { return false; }
  /// Whether indices should be 32 bits wide wherever the planner can prove that they fit.
  virtual bool narrow_indices() const = 0;

  virtual Printed print(const Kernel& kernel) const = 0;
  virtual Printed print(const FramedKernel& framed) const = 0;
};

}  // namespace dropjit::jit
