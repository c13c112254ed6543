#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// A kernel's iteration space, before it is cut into tiles.
struct Space {
  std::int64_t batch = 1;  ///< The product of the batch extents.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  Reduced reduced = Reduced::none;
  std::size_t totals = 0;   ///< How many reductions run along the rows.
  bool whole_rows = false;  ///< A tile has all the columns, and not just a block of them.
  std::size_t transposed =
      0;  ///< How many tensors are closer together along the rows than the columns.
};

/// Turns kernels into text for one target. It needs neither that target nor its compiler.
class Printer {
 public:
  virtual ~Printer() = default;

  /// How to cut up `space`. The planner then decides the extent along a reduced axis, and
  /// rounds the columns up to `column_granule`.
  virtual Tile tile(const Space& space) const = 0;
  virtual VirtualLanes lanes() const = 0;
  /// Whether a tile of whole rows should keep the virtual lanes of its totals to itself, and finish
  /// them. Otherwise each tile is one lane.
  virtual bool keeps_lanes(std::int64_t /*rows*/, std::int64_t /*columns*/) const { return false; }
  /// The memory that each thread needs to itself.
  virtual std::size_t scratch_bytes(const Kernel& /*kernel*/) const { return 0; }
  /// Whether indices should be 32 bits wide where that is proved enough.
  virtual bool narrow_indices() const = 0;
  virtual std::string print(const Kernel& kernel) const = 0;
};

/// All that decides a binary, besides its source text.
struct Toolchain {
  std::string compiler;  ///< Such as "LLVM 19.1.7" or "NVRTC 13.0".
  std::string options;
  std::string target;    ///< Such as "skylake-avx512" or "sm_90".
  std::string features;  ///< A CPU's triple and feature list. Empty for a GPU.
};

/// Turns text into a binary for one target, which this machine need not have. Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;

  virtual const Toolchain& toolchain() const = 0;
  /// An ELF object file or a CUBIN. Throws `Error` with the compiler's message.
  virtual std::string compile(std::string_view source) const = 0;
};

}  // namespace dropjit::jit
