#pragma once

// Sorts a kernel's vector work into passes over a row, and decides what one leaves for the next.

#include <vector>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// The work of one loop along the columns.
struct Pass {
  std::vector<Ref> recalled{};      ///< What an earlier pass has held for it.
  std::vector<Ref> instructions{};  ///< Those of element rate or above.
  std::vector<Ref> held{};          ///< Those of its instructions that a later pass recalls.
  std::vector<Ref> reductions{};    ///< The `reduce` instructions that are known after it.
  std::vector<Store> stores{};
};

/// What a pass may hold. The rest is loaded or computed again.
enum class Holding : std::uint8_t {
  nothing,
  results,  ///< What took some work. A run of memory is still in the cache.
  loads,    ///< Those, and the loads that change from row to row.
};

/// At least one. All stores are in the last, so that an output may be an input, and so are the
/// terms of the totals.
std::vector<Pass> passes(const Kernel& kernel, Holding holding);

/// What is done with each column's finished totals.
Pass total_pass(const Kernel& kernel);

/// The stores that follow a row's last pass.
std::vector<Store> row_stores(const Kernel& kernel);

}  // namespace dropjit::jit
