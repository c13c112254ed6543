#pragma once

// What each command does. A command prints nothing: it returns its answer, or throws `Error`.

#include <cstdint>
#include <string>
#include <vector>

#include "inventory.hpp"
#include "jit/cache/disk_cache.hpp"

namespace dropjit::tools {

enum class Format : std::uint8_t { text, json };

struct Answer {
  std::string output;                   ///< Safe to print as it is.
  std::vector<std::string> failures{};  ///< For standard error. Any at all fail the command.
};

Answer list(const Inventory& cache, const Query& query, Format format);
Answer show(const Inventory& cache, std::string_view id, bool assembly, Format format);
Answer diff(const Inventory& cache, std::string_view first, std::string_view second, Format format);
Answer stats(const Inventory& cache, std::uint64_t max_size, Format format);
Answer verify(const Inventory& cache, bool fix, Format format);
Answer prune(const Inventory& cache, const jit::Limits& limits, bool dry_run, Format format);
Answer clear(const Inventory& cache, bool dry_run, Format format);
Answer info(const jit::DiskSettings& settings, Format format);

}  // namespace dropjit::tools
