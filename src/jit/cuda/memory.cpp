#include "jit/cuda/memory.hpp"

#include <algorithm>

#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

Pool::Pool(const Gpu& gpu)
    : device_(gpu.index()),
      context_(gpu.primary_context()),
      supported_(gpu.attribute(memory_pools_supported) != 0) {}

void Pool::open() {
  const std::lock_guard lock(mutex_);
  if (pool_ != nullptr || !supported_) return;
  const PoolProperties properties{.device = device_};
  driver().create_pool(&pool_, &properties);
  // By default a pool returns all that is free at each synchronisation, and maps it anew after.
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;
  driver().set_pool_attribute.attempt(pool_, release_threshold, &kept_bytes);
}

Pool::~Pool() {
  if (pool_ == nullptr) return;
  // What is still deferred is lost: its stream may be capturing yet, or gone.
  release_in(context_, [&] { driver().destroy_pool.attempt(pool_); });
}

std::shared_ptr<void> Pool::allocate(std::size_t bytes, Handle stream) {
  if (!supported_) {
    fail<Error>("CUDA: cuda:{} has no memory pools: give RuntimeOptions an allocator", device_);
  }
  open();
  Allocation allocation{.stream = stream, .of_graph = is_capturing(stream)};
  if (!allocation.of_graph) free_deferred(stream);
  const int status = driver().allocate.attempt(&allocation.address, std::max<std::size_t>(bytes, 1),
                                               pool_, stream);
  if (status == out_of_memory) {
    fail<Error>("CUDA: out of memory on cuda:{} while allocating {} bytes", device_, bytes);
  }
  driver().allocate.check(status);
  return {reinterpret_cast<void*>(allocation.address),
          [pool = shared_from_this(), allocation](void*) { pool->free(allocation); }};
}

void Pool::free(const Allocation& allocation) noexcept {
  release_in(context_, [&] {
    int status = not_capturing;
    const bool known = driver().get_capture_status.attempt(allocation.stream, &status) == 0;
    if (allocation.of_graph || (known && status == not_capturing)) {
      driver().free.attempt(allocation.address, allocation.stream);
    } else {
      const std::lock_guard lock(mutex_);
      deferred_.push_back(allocation);
    }
  });
}

void Pool::free_deferred(Handle stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(deferred_, [&](const Allocation& allocation) {
    return allocation.stream == stream && driver().free.attempt(allocation.address, stream) == 0;
  });
}

}  // namespace dropjit::jit::cuda
