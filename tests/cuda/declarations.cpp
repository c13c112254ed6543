// Checks the library's own declarations of NVRTC and the driver against the toolkit's headers. If
// this file compiles, they agree.

#include <cudaTypedefs.h>
#include <nvrtc.h>

#include <algorithm>
#include <type_traits>

#include "jit/cuda/driver.hpp"
#include "jit/cuda/nvrtc.hpp"

namespace dropjit::jit::cuda {
namespace {

/// Whether the library's `Ours` may stand for the toolkit's `Theirs` in a call.
template <class Ours, class Theirs>
constexpr bool stands_for() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return (std::is_void_v<OurTarget> && std::is_class_v<TheirTarget>) ||
           stands_for<OurTarget, TheirTarget>();
  } else {
    return std::is_same_v<Ours, const PoolProperties> &&
           std::is_same_v<Theirs, const CUmemPoolProps>;
  }
}

template <class Ours, class Theirs>
constexpr bool agrees = false;
template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool agrees<OurResult (*)(Ours...), TheirResult (*)(Theirs...)> =
    std::min({stands_for<OurResult, TheirResult>(), stands_for<Ours, Theirs>()...});

static_assert(!agrees<int (*)(DevicePointer*, unsigned), PFN_cuMemAlloc_v3020>);

// Each function is compared with its newest type that is no newer than `driver_interface`.
#define DRIVER(ours, theirs) static_assert(agrees<decltype(Driver::ours)::Pointer, theirs>)
static_assert(driver_interface == 12000);
DRIVER(init, PFN_cuInit_v2000);
DRIVER(get_version, PFN_cuDriverGetVersion_v2020);
DRIVER(get_device_count, PFN_cuDeviceGetCount_v2000);
DRIVER(get_device, PFN_cuDeviceGet_v2000);
DRIVER(get_device_name, PFN_cuDeviceGetName_v2000);
DRIVER(get_device_attribute, PFN_cuDeviceGetAttribute_v2000);
DRIVER(retain_primary_context, PFN_cuDevicePrimaryCtxRetain_v7000);
DRIVER(push_context, PFN_cuCtxPushCurrent_v4000);
DRIVER(pop_context, PFN_cuCtxPopCurrent_v4000);
DRIVER(load_module, PFN_cuModuleLoadData_v2000);
DRIVER(unload_module, PFN_cuModuleUnload_v2000);
DRIVER(get_function, PFN_cuModuleGetFunction_v2000);
DRIVER(set_function_attribute, PFN_cuFuncSetAttribute_v9000);
DRIVER(launch, PFN_cuLaunchKernel_v4000);
DRIVER(synchronize_stream, PFN_cuStreamSynchronize_v2000);
DRIVER(get_capture_status, PFN_cuStreamIsCapturing_v10000);
DRIVER(get_stream_id, PFN_cuStreamGetId_v12000);
DRIVER(exchange_capture_mode, PFN_cuThreadExchangeStreamCaptureMode_v10010);
DRIVER(create_event, PFN_cuEventCreate_v2000);
DRIVER(destroy_event, PFN_cuEventDestroy_v4000);
DRIVER(record_event, PFN_cuEventRecord_v2000);
DRIVER(query_event, PFN_cuEventQuery_v2000);
DRIVER(synchronize_event, PFN_cuEventSynchronize_v2000);
DRIVER(create_pool, PFN_cuMemPoolCreate_v11020);
DRIVER(destroy_pool, PFN_cuMemPoolDestroy_v11020);
DRIVER(set_pool_attribute, PFN_cuMemPoolSetAttribute_v11020);
DRIVER(allocate, PFN_cuMemAllocFromPoolAsync_v11020);
DRIVER(free, PFN_cuMemFreeAsync_v11020);
static_assert(sizeof(Driver) == 28 * sizeof(DriverFunction<>), "a function is not checked above");
static_assert(agrees<GetAddress, PFN_cuGetProcAddress_v12000>);

#define NVRTC(ours, theirs) static_assert(agrees<decltype(Nvrtc::ours), decltype(&(theirs))>)
NVRTC(get_version, nvrtcVersion);
NVRTC(get_error_string, nvrtcGetErrorString);
NVRTC(get_architecture_count, nvrtcGetNumSupportedArchs);
NVRTC(get_architectures, nvrtcGetSupportedArchs);
NVRTC(create_program, nvrtcCreateProgram);
NVRTC(destroy_program, nvrtcDestroyProgram);
NVRTC(compile_program, nvrtcCompileProgram);
NVRTC(get_log_size, nvrtcGetProgramLogSize);
NVRTC(get_log, nvrtcGetProgramLog);
NVRTC(get_cubin_size, nvrtcGetCUBINSize);
NVRTC(get_cubin, nvrtcGetCUBIN);

constexpr bool equal(int ours, int theirs) { return ours == theirs; }
static_assert(equal(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(equal(stub_library, CUDA_ERROR_STUB_LIBRARY));
static_assert(equal(no_device, CUDA_ERROR_NO_DEVICE));
static_assert(equal(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(equal(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(equal(most_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(equal(dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(equal(memory_pools_supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED));
static_assert(equal(release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
static_assert(equal(not_capturing, CU_STREAM_CAPTURE_STATUS_NONE));
static_assert(equal(implicit_capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
static_assert(equal(relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(equal(event_without_timing, CU_EVENT_DISABLE_TIMING));
static_assert(equal(legacy_stream, CU_GET_PROC_ADDRESS_LEGACY_STREAM));

static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
static_assert(offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));
static_assert(equal(PoolProperties().allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED));
static_assert(equal(PoolProperties().location_type, CU_MEM_LOCATION_TYPE_DEVICE));

}  // namespace
}  // namespace dropjit::jit::cuda
