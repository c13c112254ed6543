#pragma once

#include <optional>
#include <string>

#include "jit/cache/entry.hpp"

namespace dropjit::jit {

/// One thread's search for a kernel, and what went wrong during it.
struct KernelLookup {
  KernelLookup(const KernelText& its_text, const Compiler& its_compiler)
      : wanted(its_text),
        compiler(its_compiler),
        id(entry_id(wanted.source, compiler.toolchain())) {}

  const KernelText& wanted;
  const Compiler& compiler;
  std::string id;

  std::optional<Metadata> compiled{};  ///< Set if this thread compiled the kernel.
  std::string damage{};                ///< Why its entry could not be used, if it had one.
  std::string disk_error{};            ///< Why reading or storing its entry failed, or empty.
};

}  // namespace dropjit::jit
