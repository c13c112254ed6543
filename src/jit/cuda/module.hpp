#pragma once

#include <atomic>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "jit/backend/backend.hpp"
#include "jit/cuda/driver.hpp"
#include "jit/cuda/geometry.hpp"
#include "jit/process/fork_gate.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cuda {

/// Once a context has this many unused modules, the next load unloads them.
inline constexpr std::size_t max_retired_modules = 64;

/// The most blocks in a grid.
inline constexpr std::int64_t max_blocks = std::numeric_limits<std::int32_t>::max();

/// The shared memory that a block may have on any GPU, without opting in to more.
inline constexpr std::size_t plain_shared_bytes = std::size_t{48} << 10;

inline std::int64_t blocks_of(const Geometry& geometry) {
  return divide_up(geometry.tiles, geometry.threads[2]);
}

/// A loaded CUBIN. Its context must be current for every call except the destructor.
///
/// The destructor may run while the kernel is still queued, and must not wait. So it does not call
/// the driver, and leaves the module for a later load to unload. That load waits only for
/// `Progress::Launches`, so every launch outside a graph must happen inside such a scope.
class Module final : public Code {
 public:
  Module(Handle context, std::string_view binary);
  ~Module() override;

  /// Keeps the module loaded for ever, since there is no way to tell when the last graph that uses
  /// it is destroyed.
  void keep_for_graph() const { in_graph_ = true; }

  /// Lets the kernel's blocks use `bytes` of dynamic shared memory. The device must have that much.
  void allow_shared_memory(std::size_t bytes) const;

  void launch(const Geometry& geometry, std::span<std::uint64_t> words, Handle stream) const;

  /// Whether `upload` works. It does for every module whose kernel reads keys.
  bool can_upload() const { return upload_ != nullptr; }
  /// Queues a copy of whole 64-bit words from host memory to the device. It reads `source` before
  /// it returns, and does not wait for the device.
  void upload(std::byte* destination, std::span<const std::byte> source, Handle stream) const;

 private:
  struct Retire {
    Handle context;
    void operator()(Handle module) const;
  };

  std::unique_ptr<void, Retire> module_;
  Handle kernel_ = nullptr;
  Handle upload_ = nullptr;
  mutable std::atomic<bool> in_graph_ = false;
  mutable ForkSafeMutex mutex_;
  mutable std::size_t allowed_shared_bytes_ = plain_shared_bytes;
};

}  // namespace dropjit::jit::cuda
