#include "jit/cpu/printer.hpp"

#include <algorithm>

#include "jit/cpu/custom.hpp"
#include "jit/cpu/fused.hpp"
#include "jit/cpu/totals.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

Tile LlvmPrinter::tile(const Space& space) const {
  // Large enough to hide what a tile costs, and small enough to share out evenly.
  const std::int64_t tile_elements = space.transposed > 0 ? 32768 : 16384;
  std::int64_t columns = tile_elements;
  if (space.reduced == Reduced::rows) columns = total_columns(space.totals);
  if (space.transposed > 0) columns = std::min(columns, transposed_columns(space, processor_));
  if (space.reduced == Reduced::columns) columns = space.whole_rows ? space.columns : block_terms;
  columns = std::min(columns, space.columns);
  const std::int64_t rows = std::max<std::int64_t>(tile_elements / columns, 1);
  return {rows > processor_.counters ? rows - rows % processor_.counters : rows, columns};
}

Accumulators LlvmPrinter::accumulators() const { return {.count = accumulators_per_block}; }

bool LlvmPrinter::keeps_accumulators(std::int64_t rows, std::int64_t columns) const {
  // With few rows to each, the accumulators would take as much memory traffic as the data.
  constexpr std::int64_t few_rows = std::int64_t{8} * accumulators_per_block;
  return columns <= short_row || (rows <= few_rows && columns <= 8 * block_terms);
}

Printed LlvmPrinter::print(const Kernel& kernel) const { return print_fused(kernel, processor_); }

Printed LlvmPrinter::print(const FramedKernel& framed) const {
  return {print_custom(framed, processor_)};
}

}  // namespace dropjit::jit::cpu
