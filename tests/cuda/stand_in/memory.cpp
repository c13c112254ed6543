// The stand-in driver: device memory.

#include <cstdlib>
#include <cstring>

#include "sanitizer.hpp"
#include "state.hpp"

struct CUmemPoolHandle_st {  // NOLINT(readability-identifier-naming): cuda.h declares it.
  int device = 0;
};

namespace stand_in {
namespace {

CUdeviceptr address_of(const Allocation& allocation) {
  return reinterpret_cast<CUdeviceptr>(allocation.memory);
}

std::shared_ptr<Allocation> allocate(std::size_t bytes) {
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
  auto allocation = std::make_shared<Allocation>(bytes, current_context());
  state().addresses[address_of(*allocation)] = allocation;
  return allocation;
}

std::shared_ptr<Allocation> take_allocation(CUdeviceptr address) {
  auto node = state().allocations.extract(address);
  require(!node.empty(), CUDA_ERROR_INVALID_VALUE, "that is no allocation");
  --controls().allocations;
  return node.mapped();
}

void keep_allocation(const std::shared_ptr<Allocation>& allocation) {
  state().allocations[address_of(*allocation)] = allocation;
  ++controls().allocations;
}

/// Runs `access` on device memory. At other times that memory is poisoned, so ASan reports any
/// access by the host.
void open(CUdeviceptr address, std::size_t bytes, const std::function<void(void*)>& access) {
  const std::shared_ptr<Allocation> allocation = find_memory(address, bytes);
  unpoison(allocation->memory, allocation->bytes);
  access(reinterpret_cast<void*>(address));
  poison(allocation->memory, allocation->bytes);
}

/// The synchronous copies wait for the default stream, and for no other.
void open_now(CUdeviceptr address, std::size_t bytes, const std::function<void(void*)>& access) {
  require_unsafe_calls_allowed();
  synchronise(find_stream(nullptr));
  open(address, bytes, access);
}

}  // namespace

Allocation::Allocation(std::size_t size, CUcontext owner) : bytes(size), context(owner) {
  void* block = nullptr;
  require(posix_memalign(&block, 256, bytes) == 0, CUDA_ERROR_OUT_OF_MEMORY, "the host is full");
  memory = static_cast<char*>(block);
  std::memset(memory, 0xA5, bytes);
  poison(memory, bytes);
}

Allocation::~Allocation() {
  state().addresses.erase(address_of(*this));
  std::free(memory);
}

std::shared_ptr<Allocation> find_memory(CUdeviceptr address, std::size_t bytes) {
  auto found = state().addresses.upper_bound(address);
  std::shared_ptr<Allocation> allocation =
      found != state().addresses.begin() ? (--found)->second.lock() : nullptr;
  require(allocation && address + bytes <= found->first + allocation->bytes,
          CUDA_ERROR_ILLEGAL_ADDRESS, "an address is not in device memory");
  require(allocation->context == current_context(), CUDA_ERROR_ILLEGAL_ADDRESS,
          "an address is on another device");
  return allocation;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return api("cuMemAlloc", [&] {
    require_unsafe_calls_allowed();
    const std::shared_ptr<Allocation> allocation = allocate(bytes);
    keep_allocation(allocation);
    *address = address_of(*allocation);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return api("cuMemFree", [&] {
    require_unsafe_calls_allowed();
    synchronise_context();
    take_allocation(address);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return api("cuMemPoolCreate", [&] {
    require_unsafe_calls_allowed();
    require(controls().memory_pools, CUDA_ERROR_NOT_SUPPORTED, "the device has no pools");
    require(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            CUDA_ERROR_INVALID_VALUE, "the pool is not of a device's pinned memory");
    *pool = new CUmemPoolHandle_st{properties->location.id};
    ++controls().pools;
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return api("cuMemPoolDestroy", [&] {
    require_unsafe_calls_allowed();
    delete pool;  // Memory from the pool can still be used and freed.
    --controls().pools;
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute attribute, void* value) {
  return api("cuMemPoolSetAttribute", [&] {
    require_unsafe_calls_allowed();
    require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && value != nullptr,
            CUDA_ERROR_INVALID_VALUE, "the stand-in lacks that attribute");
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool,
                                 CUstream handle) {
  return api("cuMemAllocFromPoolAsync", [&] {
    const CUstream_st& stream = find_stream(handle);
    if (!stream.capture) require_unsafe_calls_allowed();
    require(pool->device == stream.context->device, CUDA_ERROR_INVALID_VALUE,
            "the pool is another device's");
    const std::shared_ptr<Allocation> allocation = allocate(bytes);
    *address = address_of(*allocation);
    if (stream.capture) {
      stream.capture->memory.push_back(allocation);
      stream.capture->unfreed.insert(*address);
    } else {
      keep_allocation(allocation);
    }
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return api("cuMemFreeAsync", [&] {
    CUstream_st& stream = find_stream(handle);
    if (stream.capture) {
      const bool of_graph = stream.capture->unfreed.erase(address) == 1;
      stream.capture->invalidated |= !of_graph;
      require(of_graph, CUDA_ERROR_INVALID_VALUE, "a graph can free only a graph's memory");
    } else {
      require_unsafe_calls_allowed();
      submit(stream, [kept_until_now = take_allocation(address)] {});
    }
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  return api("cuMemcpyHtoD",
             [&] { open_now(to, bytes, [&](void* device) { std::memcpy(device, from, bytes); }); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  return api("cuMemcpyDtoH",
             [&] { open_now(from, bytes, [&](void* device) { std::memcpy(to, device, bytes); }); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return api("cuMemcpyDtoDAsync", [&] {
    submit(find_stream(stream), [=] {
      open(to, bytes, [&](void* target) {
        open(from, bytes, [&](void* source) { std::memcpy(target, source, bytes); });
      });
    });
  });
}
