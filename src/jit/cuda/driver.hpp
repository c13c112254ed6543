#pragma once

// The CUDA driver's API, declared here and loaded at run time. tests/cuda checks these declarations
// against cuda.h.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace dropjit::jit::cuda {

/// Every driver function is requested with the ABI that it had in this version of CUDA.
inline constexpr int driver_interface = 12000;

/// A context, module, function, stream, event or pool.
using Handle = void*;
using DevicePointer = unsigned long long;
/// Unlike a stream's handle, its id is never reused, and differs between the per-thread default
/// streams.
using StreamId = unsigned long long;

/// The values of the driver's enumerations that are used here.
enum Constant : std::uint16_t {
  out_of_memory = 2,
  stub_library = 34,
  no_device = 100,
  implicit_capture = 906,
  capability_major = 75,
  capability_minor = 76,
  most_shared_bytes = 97,  ///< The limit for a block, if its function opts in.
  dynamic_shared_bytes = 8,
  memory_pools_supported = 115,
  release_threshold = 4,
  not_capturing = 0,
  relaxed_capture = 2,
  event_without_timing = 2,
  legacy_stream = 1,  ///< Null means the legacy default stream, whatever it means to the host.
};

/// `CUmemPoolProps`.
struct PoolProperties {
  int allocation_type = 1;  ///< Pinned: the only kind in CUDA 12.
  int handle_types = 0;
  int location_type = 1;  ///< A device.
  int device = 0;
  void* security_attributes = nullptr;
  std::array<unsigned char, 64> reserved{};
};

/// `cuGetProcAddress`.
using GetAddress = int (*)(const char* name, void** address, int version, std::uint64_t flags,
                           int* found);

/// The address of a driver function. Throws `Error` if the driver or the function is missing.
void* find_driver_function(const char* name);
/// Throws an `Error` that names `function` and explains `status`.
[[noreturn]] void fail_in_driver(const char* function, int status);

/// One function of the driver.
template <class... Parameters>
class DriverFunction {
 public:
  using Pointer = int (*)(Parameters...);

  explicit DriverFunction(const char* name)
      : name_(name), pointer_(reinterpret_cast<Pointer>(find_driver_function(name))) {}

  /// Calls the function, and throws `Error` if it fails.
  void operator()(Parameters... arguments) const { check(pointer_(arguments...)); }
  /// Calls the function, and returns its status.
  int attempt(Parameters... arguments) const { return pointer_(arguments...); }
  void check(int status) const {
    if (status != 0) fail_in_driver(name_, status);
  }

 private:
  const char* name_;
  Pointer pointer_;
};

struct Driver {
  template <class... Parameters>
  using Function = DriverFunction<Parameters...>;

  Function<unsigned> init{"cuInit"};
  Function<int*> get_version{"cuDriverGetVersion"};
  Function<int*> get_device_count{"cuDeviceGetCount"};
  Function<int*, int> get_device{"cuDeviceGet"};
  Function<char*, int, int> get_device_name{"cuDeviceGetName"};
  Function<int*, int, int> get_device_attribute{"cuDeviceGetAttribute"};
  Function<Handle*, int> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Function<Handle> push_context{"cuCtxPushCurrent"};
  Function<Handle*> pop_context{"cuCtxPopCurrent"};
  Function<Handle*, const void*> load_module{"cuModuleLoadData"};
  Function<Handle> unload_module{"cuModuleUnload"};
  Function<Handle*, Handle, const char*> get_function{"cuModuleGetFunction"};
  Function<Handle, int, int> set_function_attribute{"cuFuncSetAttribute"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
           void**, void**>
      launch{"cuLaunchKernel"};
  Function<Handle> synchronize_stream{"cuStreamSynchronize"};
  Function<Handle, int*> get_capture_status{"cuStreamIsCapturing"};
  Function<Handle, StreamId*> get_stream_id{"cuStreamGetId"};
  Function<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  Function<Handle*, unsigned> create_event{"cuEventCreate"};
  Function<Handle> destroy_event{"cuEventDestroy"};
  Function<Handle, Handle> record_event{"cuEventRecord"};
  Function<Handle> query_event{"cuEventQuery"};
  Function<Handle> synchronize_event{"cuEventSynchronize"};
  Function<Handle*, const PoolProperties*> create_pool{"cuMemPoolCreate"};
  Function<Handle> destroy_pool{"cuMemPoolDestroy"};
  Function<Handle, int, void*> set_pool_attribute{"cuMemPoolSetAttribute"};
  Function<DevicePointer*, std::size_t, Handle, Handle> allocate{"cuMemAllocFromPoolAsync"};
  Function<DevicePointer, Handle> free{"cuMemFreeAsync"};
};

/// The driver, initialised. Throws `Error` if there is none, or it finds no device.
const Driver& driver();

/// One device, and its primary context.
class Gpu {
 public:
  /// Creates no context. Throws `ValueError` if there is no such device.
  explicit Gpu(int index);

  int index() const { return index_; }
  int handle() const { return handle_; }
  int attribute(Constant which) const;
  /// The compute capability, such as 90.
  int capability() const { return 10 * attribute(capability_major) + attribute(capability_minor); }
  /// The context that the CUDA runtime and PyTorch also use. It is retained once, and never
  /// released.
  Handle primary_context() const;

 private:
  int index_;
  int handle_ = 0;
};

/// Makes a context current on this thread, and later puts back what was current before.
class ContextScope {
 public:
  explicit ContextScope(Handle context) { driver().push_context(context); }
  ~ContextScope() {
    Handle popped = nullptr;
    driver().pop_context.attempt(&popped);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
};

/// Lets this thread allocate, free, load and wait while a graph is being captured, and later puts
/// back the thread's capture mode.
///
/// By default, a capture forbids those calls on every thread and is invalidated by them, since the
/// graph could not replay them. So use this only for calls that are not part of any graph.
class RelaxedScope {
 public:
  RelaxedScope() : exchanged_(driver().exchange_capture_mode.attempt(&mode_) == 0) {}
  ~RelaxedScope() {
    if (exchanged_) driver().exchange_capture_mode.attempt(&mode_);
  }
  RelaxedScope(const RelaxedScope&) = delete;
  RelaxedScope& operator=(const RelaxedScope&) = delete;

 private:
  int mode_ = relaxed_capture;
  bool exchanged_;
};

/// Prepares this thread for work on a stream. It makes the context current, and enters a
/// `RelaxedScope` unless this stream itself is being captured. Throws `Error` if the stream is
/// unusable.
class StreamScope {
 public:
  StreamScope(Handle context, Handle stream);

  Handle context() const { return context_; }
  Handle handle() const { return stream_; }
  bool is_captured() const { return !relaxed_; }
  /// Only for a stream that is not being captured.
  StreamId id() const { return id_; }

 private:
  Handle context_;
  Handle stream_;
  ContextScope current_;
  std::optional<RelaxedScope> relaxed_;
  StreamId id_ = 0;
};

/// For destructors: runs `release` with `context` current, inside a `RelaxedScope`. It does nothing
/// if the driver has shut down, as it may have while the process exits.
template <class Release>
void release_in(Handle context, Release release) noexcept {
  if (driver().push_context.attempt(context) != 0) return;
  {
    const RelaxedScope relaxed;
    release();
  }
  driver().pop_context.attempt(&context);
}

/// Whether `stream`, of the current context, is being captured into a graph. Throws `Error` if the
/// capture of another stream has made it unusable.
bool is_capturing(Handle stream);

}  // namespace dropjit::jit::cuda
