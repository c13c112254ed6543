#pragma once

// dropjit's whole interface to LLVM's compiler and to ORC. It includes none of LLVM's headers.

#include <cstdint>
#include <memory>
#include <string_view>

#include "jit/backend/backend.hpp"
#include "jit/cpu/processor.hpp"

namespace dropjit::jit::cpu {

/// Compiles LLVM IR text to an object file, in this process.
std::unique_ptr<Compiler> make_compiler(const Processor& processor);

/// An object file that ORC has linked into this process.
class LinkedKernel : public Code {
 public:
  /// Runs the tiles from `first` up to `last`.
  using Entry = void (*)(std::int64_t first, std::int64_t last, const std::uint64_t* words,
                         void* scratch);

  Entry entry = nullptr;
};

std::shared_ptr<const LinkedKernel> link(std::string_view object);

}  // namespace dropjit::jit::cpu
