#pragma once

// Why a kernel was compiled: how it differs from the ones that were already there.

#include <memory>
#include <string>
#include <vector>

#include "jit/cache/folder.hpp"

namespace dropjit::jit {

/// A kernel that is, or has been, in the cache.
struct KnownKernel {
  std::string id;
  Metadata metadata;
};

/// The most recently used come last.
using KnownKernels = std::vector<std::shared_ptr<const KnownKernel>>;

/// Up to `count` of the folder's most recently used entries.
KnownKernels recent_kernels(const Folder& folder, std::size_t count);

/// Why `kernel` had to be compiled, such as "differs from 3f2a9c1b04de in shapes ([8, 16] -> [8,
/// 32])".
std::string reason_for_miss(const KnownKernel& kernel, const KnownKernels& known);

}  // namespace dropjit::jit
