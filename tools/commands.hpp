#pragma once

// The subcommands of `dropjit`. Each prints nothing itself: it returns an `Answer`, or throws
// `Error`.

#include <dropjit/cache.hpp>
#include <dropjit/runtime.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "inventory.hpp"

namespace dropjit::tools {

enum class Format : std::uint8_t { text, json };

struct Answer {
  std::string output;  ///< Already escaped, and so safe to print.
  /// Messages for standard error. If there are any, the command fails.
  std::vector<std::string> failures{};
};

// entries.cpp
Answer list(const Inventory& cache, const Query& query, Format format);
Answer show(const Inventory& cache, std::string_view id, bool assembly, Format format);
Answer diff(const Inventory& cache, std::string_view first, std::string_view second, Format format);

// stats.cpp
Answer stats(const Inventory& cache, std::uint64_t max_size, Format format);

// cleaning.cpp
Answer verify(const Inventory& cache, bool fix, Format format);
Answer prune(const Inventory& cache, const CacheLimits& limits, bool dry_run, Format format);
Answer clear(const Inventory& cache, bool dry_run, Format format);

/// The program that `build` and `explain` work on.
struct ProgramChoice {
  std::string path;  ///< The file with the program's text, or "-" for standard input.
  std::string name = JitOptions().name;
};

// programs.cpp
Answer build(const ProgramChoice& choice, const std::vector<Target>& targets,
             const CacheOptions& cache, Format format);
Answer explain(const ProgramChoice& choice, const Target& target, Format format);

// info.cpp
Answer info(const CacheFolder& folder, Format format);

}  // namespace dropjit::tools
