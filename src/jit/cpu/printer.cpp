#include "jit/cpu/printer.hpp"

#include <algorithm>

#include "jit/cpu/custom.hpp"
#include "jit/cpu/fused.hpp"
#include "jit/cpu/totals.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

Tile LlvmPrinter::tile(const Space& space) const {
  // Large enough to hide a tile's overhead, and small enough to share evenly among threads.
  const std::int64_t tile_elements = space.transposed > 0 ? 32768 : 16384;
  std::int64_t columns = tile_elements;
  if (space.reduced == Reduced::rows) columns = total_columns(space.totals);
  if (space.transposed > 0) columns = std::min(columns, transposed_columns(space, processor_));
  if (space.reduced == Reduced::columns) columns = space.whole_rows ? space.columns : block_terms;
  if (space.draws_down) columns = std::min(columns, widest_drawn_down);
  columns = std::min(columns, space.columns);
  const std::int64_t rows = std::max<std::int64_t>(tile_elements / columns, 1);
  // A tile should hold whole groups of rows, unless a single group would be too large to help.
  std::int64_t least = space.transposed > 0 && columns <= 16384 ? cache_line_rows : 1;
  if (space.draws_down) least = rows_drawn_down;
  const std::int64_t unit =
      std::max<std::int64_t>(rows > processor_.counters ? processor_.counters : 1, least);
  return {std::max(rows - rows % unit, least), columns};
}

bool LlvmPrinter::has_too_few(std::int64_t rows, std::int64_t columns) const {
  constexpr std::int64_t worth_sharing = 1 << 16;
  return columns >= worth_sharing && 2 * rows <= cpu_threads();
}

std::optional<Accumulators> LlvmPrinter::accumulators() const {
  return Accumulators{.count = accumulators_per_block};
}

bool LlvmPrinter::keeps_accumulators(std::int64_t rows, std::int64_t columns) const {
  // If each accumulator gets only a few rows, writing the accumulators to the workspace would take
  // as much memory traffic as the data.
  constexpr std::int64_t few_rows = std::int64_t{8} * accumulators_per_block;
  return columns <= short_row || (rows <= few_rows && columns <= 8 * block_terms);
}

Printed LlvmPrinter::print(const Kernel& kernel) const { return print_fused(kernel, processor_); }

Printed LlvmPrinter::print(const FramedKernel& framed) const {
  return {print_custom(framed, processor_)};
}

}  // namespace dropjit::jit::cpu
