#pragma once

#include <string>

#include "jit/emit/printer.hpp"

namespace dropjit::jit::cpu {

/// A CPU to generate code for.
struct Processor {
  std::string triple;
  std::string name;      ///< LLVM's name for it, but "aarch64" for that architecture's baseline.
  std::string features;  ///< Such as "+avx2,-avx512f". May be empty if the name implies them.
  int lanes = 8;         ///< Elements in a vector. At least 8, so that a mask fills whole bytes.
  int counters = 8;      ///< Philox blocks computed at once: as many as the registers hold.
  bool has_mask_registers = false;  ///< Whether it has AVX-512's mask registers.
  bool can_stream = false;          ///< Whether it has non-temporal stores.
  bool narrows_bfloat16 = false;
  bool converts_float16 = false;
  /// Whether a scalar float16 is also widened by the processor's own instruction. On AArch64 it is
  /// not, because LLVM 19 crashes on a comparison with the splat of such a value.
  bool widens_lone_float16 = false;
  /// Whether LLVM rounds a vector of int64 to float32 in one step. On AArch64, LLVM 19 rounds to
  /// float64 first.
  bool rounds_int64_once = true;
};

/// The processor for a name that `dropjit::Target::cpu` takes, or this machine's for an empty one.
Processor find_processor(const std::string& name);

/// Throws a `ValueError` that names a missing feature, unless this machine can run code for
/// `processor`.
void require_runnable(const Processor& processor);

}  // namespace dropjit::jit::cpu
