#include "jit/cuda/memory.hpp"

#include <atomic>
#include <optional>
#include <vector>

#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

struct Allocation {
  DevicePointer address = 0;
  Handle context = nullptr;
  Handle stream = nullptr;
  std::optional<StreamId> stream_id;  ///< Empty if the memory belongs to a graph.
};

/// Allocations that could not be freed when they were released. They may outlive their pool, which
/// the driver allows.
struct Deferred {
  ForkSafeMutex mutex;
  std::vector<Allocation> allocations;
};

/// Lets nearly every call skip the lock.
std::atomic<bool> any_deferred = false;

Deferred& deferred() {
  const DelayFork delay_fork;
  static auto* const instance = new Deferred;
  return *instance;
}

/// The id of `stream`, if memory can be freed on it at this moment. Call it inside a
/// `RelaxedScope`.
std::optional<StreamId> id_if_usable(Handle stream) {
  int status = not_capturing;
  StreamId id = 0;
  const bool usable = driver().get_capture_status.attempt(stream, &status) == 0 &&
                      status == not_capturing && driver().get_stream_id.attempt(stream, &id) == 0;
  return usable ? std::optional(id) : std::nullopt;
}

/// Frees the deferred allocations of `stream`, which must be usable. Call it inside a
/// `RelaxedScope`.
void free_deferred_on(Handle context, Handle stream, StreamId id) {
  if (!any_deferred) return;
  const std::lock_guard lock(deferred().mutex);
  std::erase_if(deferred().allocations, [&](const Allocation& allocation) {
    return allocation.context == context && allocation.stream_id == id &&
           driver().free.attempt(allocation.address, stream) == 0;
  });
  any_deferred = !deferred().allocations.empty();
}

void give_back(const Allocation& allocation) noexcept {
  release_in(allocation.context, [&] {
    if (!allocation.stream_id) {
      driver().free.attempt(allocation.address, allocation.stream);
      return;
    }
    // The ids differ if the stream is another thread's per-thread default one.
    if (id_if_usable(allocation.stream) == allocation.stream_id &&
        driver().free.attempt(allocation.address, allocation.stream) == 0) {
      free_deferred_on(allocation.context, allocation.stream, *allocation.stream_id);
      return;
    }
    const std::lock_guard lock(deferred().mutex);
    deferred().allocations.push_back(allocation);
    any_deferred = true;
  });
}

}  // namespace

Pool::Pool(const Gpu& gpu)
    : device_(gpu.index()),
      context_(gpu.primary_context()),
      supported_(gpu.attribute(memory_pools_supported) != 0) {}

void Pool::open() {
  const std::lock_guard lock(mutex_);
  if (pool_ != nullptr || !supported_) return;
  const RelaxedScope relaxed;
  const PoolProperties properties{.device = device_};
  driver().create_pool(&pool_, &properties);
  // By default, a pool releases all its free memory at each synchronisation, and must map it again.
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;
  driver().set_pool_attribute.attempt(pool_, release_threshold, &kept_bytes);
}

Pool::~Pool() {
  if (pool_ != nullptr) release_in(context_, [&] { driver().destroy_pool.attempt(pool_); });
}

std::shared_ptr<void> Pool::allocate(std::size_t bytes, const StreamScope& stream) {
  if (!supported_) {
    fail<Error>("CUDA: cuda:{} has no memory pools: give RuntimeOptions an allocator", device_);
  }
  open();
  Allocation allocation{.context = context_, .stream = stream.handle(), .stream_id = {}};
  if (!stream.is_captured()) allocation.stream_id = stream.id();
  const int status = driver().allocate.attempt(&allocation.address, std::max<std::size_t>(bytes, 1),
                                               pool_, stream.handle());
  if (status == out_of_memory) {
    fail<Error>("CUDA: out of memory on cuda:{} while allocating {} bytes", device_, bytes);
  }
  driver().allocate.check(status);
  return {reinterpret_cast<void*>(allocation.address),
          [pool = shared_from_this(), allocation](void*) { give_back(allocation); }};
}

void free_deferred(const StreamScope& stream) {
  if (!any_deferred || stream.is_captured()) return;
  free_deferred_on(stream.context(), stream.handle(), stream.id());
}

}  // namespace dropjit::jit::cuda
