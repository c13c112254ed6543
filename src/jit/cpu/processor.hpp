#pragma once

#include <string>

#include "jit/emit/printer.hpp"

namespace dropjit::jit::cpu {

/// A CPU to generate code for.
struct Processor {
  std::string triple;
  std::string name;      ///< LLVM's name for it, but "aarch64" for that architecture's baseline.
  std::string features;  ///< As "+avx2,-avx512f". May be empty, where the name says it all.
  int lanes = 8;         ///< Elements to a vector. At least 8, so that a mask fills whole bytes.
  int counters = 8;      ///< Philox blocks in flight: as many as its registers hold.
  bool has_mask_registers = false;  ///< Whether a vector's lanes are chosen by bits.
  bool can_stream = false;          ///< Whether it has stores that go past the caches.
  bool narrows_bfloat16 = false;
  bool converts_float16 = false;
  /// Whether that goes for widening a lone one too. For AArch64, LLVM 19 crashes on a comparison
  /// with the splat of such a value.
  bool widens_lone_float16 = false;
};

/// The processor for a name that `dropjit::Target::cpu` takes, or this machine's for an empty one.
Processor find_processor(const std::string& name);

/// Throws `ValueError`, naming a feature that it lacks, unless this machine can run `processor`.
void require_runnable(const Processor& processor);

}  // namespace dropjit::jit::cpu
