#pragma once

// Sorts a kernel's vector work into passes over a row, and decides which values a pass keeps for
// later passes.

#include <vector>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// The work of one loop along the columns.
struct Pass {
  std::vector<Ref> recalled{};      ///< The values that an earlier pass has held for this one.
  std::vector<Ref> instructions{};  ///< The instructions that it runs, of element rate or above.
  std::vector<Ref> held{};          ///< The values that it holds for a later pass to recall.
  std::vector<Ref> reductions{};    ///< The `reduce` instructions that are known after it.
  std::vector<Store> stores{};
};

/// Which values a pass may hold for later passes. Any other value is loaded or computed again.
enum class Holding : std::uint8_t {
  nothing,
  results,  ///< Values that are costly to recompute. Consecutive loads are repeated, from cache.
  loads,    ///< As `results`, and also the loads whose address changes from row to row.
};

/// The passes over a row, of which there is at least one. All stores of elements are in the last
/// pass, so that an output may overwrite an input. The terms of the totals are computed there too.
std::vector<Pass> passes(const Kernel& kernel, Holding holding);

/// The instructions and stores that run once each column's totals are finished.
Pass total_pass(const Kernel& kernel);

/// The stores that follow a row's last pass.
std::vector<Store> row_stores(const Kernel& kernel);

}  // namespace dropjit::jit
