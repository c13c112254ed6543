// The stand-in driver: its entry points, devices and contexts.

#include <cudaTypedefs.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "state.hpp"

namespace stand_in {
namespace {

struct Refusal {
  CUresult status;
  std::string reason;
};

struct ContextStack {
  std::array<CUcontext, 16> contexts{};  // No destructor, so that it works while a process exits.
  std::size_t depth = 0;
};
thread_local ContextStack context_stack;

void fail_on_violations() {
  for (const std::string& violation : controls().violations) {
    std::fprintf(stderr, "stand-in driver: %s\n", violation.c_str());
  }
  if (!controls().violations.empty()) std::_Exit(EXIT_FAILURE);
}

/// A device's handle differs from its ordinal, so that using one for the other is an error.
constexpr CUdevice first_device = 100;

int ordinal_of(CUdevice device) {
  const int ordinal = device - first_device;
  require(ordinal >= 0 && ordinal < std::ssize(controls().capabilities), CUDA_ERROR_INVALID_DEVICE,
          "there is no such device");
  return ordinal;
}

struct Symbol {
  std::string_view name;
  int version;  ///< The first CUDA version that has the signature implemented here.
  void* address;
};

// The cast checks each function's type against the toolkit's type for that version.
#define SYMBOL(name, version) \
  Symbol { #name, version, reinterpret_cast<void*>(static_cast<PFN_##name##_v##version>(name)) }

const std::array symbols{
    SYMBOL(cuInit, 2000),
    SYMBOL(cuDriverGetVersion, 2020),
    SYMBOL(cuGetErrorName, 6000),
    SYMBOL(cuGetErrorString, 6000),
    SYMBOL(cuDeviceGet, 2000),
    SYMBOL(cuDeviceGetCount, 2000),
    SYMBOL(cuDeviceGetName, 2000),
    SYMBOL(cuDeviceGetAttribute, 2000),
    SYMBOL(cuDevicePrimaryCtxRetain, 7000),
    SYMBOL(cuCtxPushCurrent, 4000),
    SYMBOL(cuCtxPopCurrent, 4000),
    SYMBOL(cuCtxSynchronize, 2000),
    SYMBOL(cuModuleLoadData, 2000),
    SYMBOL(cuModuleUnload, 2000),
    SYMBOL(cuModuleGetFunction, 2000),
    SYMBOL(cuFuncSetAttribute, 9000),
    SYMBOL(cuLaunchKernel, 4000),
    SYMBOL(cuStreamSynchronize, 2000),
    SYMBOL(cuStreamIsCapturing, 10000),
    SYMBOL(cuStreamGetId, 12000),
    SYMBOL(cuThreadExchangeStreamCaptureMode, 10010),
    SYMBOL(cuEventCreate, 2000),
    SYMBOL(cuEventDestroy, 4000),
    SYMBOL(cuEventRecord, 2000),
    SYMBOL(cuEventQuery, 2000),
    SYMBOL(cuEventSynchronize, 2000),
    SYMBOL(cuMemPoolCreate, 11020),
    SYMBOL(cuMemPoolDestroy, 11020),
    SYMBOL(cuMemPoolSetAttribute, 11020),
    SYMBOL(cuMemAllocFromPoolAsync, 11020),
    SYMBOL(cuMemFreeAsync, 11020),
};

}  // namespace

State& state() {
  static State* const instance = [] {
    std::atexit(fail_on_violations);
    auto* fresh = new State;
    if (const char* version = std::getenv("STAND_IN_DRIVER_VERSION")) {
      fresh->controls.version = std::stoi(version);
    }
    return fresh;
  }();
  return *instance;
}

Controls& controls() { return state().controls; }

void recover() {
  for (auto& [device, context] : state().contexts) context.fault = CUDA_SUCCESS;
}

void require(bool condition, CUresult status, const std::string& otherwise) {
  if (!condition) throw Refusal{status, otherwise};
}

CUresult api(const char* name, const std::function<void()>& body) {
  const std::lock_guard lock(state().mutex);
  ++controls().calls[name];
  if (auto failure = controls().failures.extract(name)) return failure.mapped();
  try {
    const std::string_view function = name;
    const bool needs_init =
        function != "cuInit" && function != "cuDriverGetVersion" && !function.starts_with("cuGet");
    require(state().initialised || !needs_init, CUDA_ERROR_NOT_INITIALIZED, "cuInit comes first");
    body();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    controls().violations.push_back(name + (": " + refusal.reason));
    return refusal.status;
  }
}

CUcontext current_context() {
  require(context_stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  CUcontext context = context_stack.contexts.at(context_stack.depth - 1);
  require(context->fault == CUDA_SUCCESS, context->fault, "a kernel has ruined the context");
  return context;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* found) {
  return api("cuGetProcAddress", [&] {
    require(version <= controls().version, CUDA_ERROR_INVALID_VALUE, "newer than the driver");
    require(flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, CUDA_ERROR_NOT_SUPPORTED,
            "the stand-in has only the legacy default stream");
    const auto symbol = std::ranges::find(symbols, name, &Symbol::name);
    const bool known = symbol != symbols.end() && name != controls().missing_function;
    require(!known || version >= symbol->version, CUDA_ERROR_NOT_SUPPORTED,
            std::string("that version has an older ABI for ") + name);
    require(version < 13000 || name != std::string_view("cuCtxSynchronize"),
            CUDA_ERROR_NOT_SUPPORTED, "that version has a newer ABI for cuCtxSynchronize");
    *address = known ? symbol->address : nullptr;
    if (found == nullptr) return;
    *found = known ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  });
}

CUresult cuGetErrorName(CUresult status, const char** name) {
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; break;
    case CUDA_ERROR_INVALID_IMAGE: *name = "CUDA_ERROR_INVALID_IMAGE"; break;
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*status*/, const char** explanation) {
  *explanation = "the stand-in driver refused";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (controls().capabilities.empty()) return CUDA_ERROR_NO_DEVICE;
  return api("cuInit", [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    state().initialised = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return api("cuDriverGetVersion", [&] { *version = controls().version; });
}

CUresult cuDeviceGetCount(int* count) {
  return api("cuDeviceGetCount",
             [&] { *count = static_cast<int>(controls().capabilities.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return api("cuDeviceGet", [&] { *device = first_device + ordinal_of(first_device + ordinal); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return api("cuDeviceGetName", [&] {
    std::snprintf(name, static_cast<std::size_t>(size), "Stand-in %d", ordinal_of(device));
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return api("cuDeviceGetAttribute", [&] {
    const int capability = controls().capabilities[static_cast<std::size_t>(ordinal_of(device))];
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability / 10; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability % 10; break;
      case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = most_shared_bytes; break;
      case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = controls().memory_pools; break;
      default: require(false, CUDA_ERROR_INVALID_VALUE, "the stand-in lacks that attribute");
    }
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return api("cuDevicePrimaryCtxRetain", [&] {
    require_unsafe_calls_allowed();
    *context = &state().contexts[ordinal_of(device)];
    (*context)->device = ordinal_of(device);
    state().streams.insert(&(*context)->default_stream);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return api("cuCtxPushCurrent", [&] {
    const auto is_it = [&](auto& entry) { return &entry.second == context; };
    require(std::ranges::any_of(state().contexts, is_it), CUDA_ERROR_INVALID_CONTEXT,
            "that is no retained context");
    require(context_stack.depth < context_stack.contexts.size(), CUDA_ERROR_INVALID_VALUE,
            "contexts are pushed and never popped");
    context_stack.contexts.at(context_stack.depth++) = context;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return api("cuCtxPopCurrent", [&] {
    require(context_stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    *context = context_stack.contexts.at(--context_stack.depth);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return api("cuCtxGetCurrent",
             [&] { *context = context_stack.depth > 0 ? current_context() : nullptr; });
}
