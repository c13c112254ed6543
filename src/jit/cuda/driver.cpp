#include "jit/cuda/driver.hpp"

#include <dlfcn.h>

#include <map>

#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// Returns `cuGetProcAddress`, the only function that is looked up with `dlsym`. The unversioned
/// symbols of the other functions have older ABIs.
GetAddress load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail<Error>("CUDA: the NVIDIA driver is missing: {}", dlerror());
  void* address = dlsym(library, "cuGetProcAddress_v2");
  if (address == nullptr) fail<Error>("CUDA: the NVIDIA driver is too old: CUDA 12 needs 525");
  return reinterpret_cast<GetAddress>(address);
}

[[noreturn]] void fail_as_stub() {
  fail<Error>("CUDA: the NVIDIA driver is missing: libcuda.so.1 is only the toolkit's stub");
}

const char* explain(const char* function, int status) {
  const char* explanation = nullptr;
  DriverFunction<int, const char**>(function).attempt(status, &explanation);
  return explanation != nullptr ? explanation : "unknown";
}

Driver start_driver() {
  const Driver functions;
  const int status = functions.init.attempt(0);
  if (status == stub_library) fail_as_stub();
  if (status == no_device) fail<Error>("CUDA: the NVIDIA driver finds no device");
  functions.init.check(status);
  return functions;
}

}  // namespace

void* find_driver_function(const char* name) {
  const DelayFork delay_fork;
  static const GetAddress get_address = load_driver();
  void* address = nullptr;
  int found = 0;
  const int status = get_address(name, &address, driver_interface, legacy_stream, &found);
  if (status == stub_library) fail_as_stub();
  if (status != 0 || address == nullptr) fail<Error>("CUDA: the NVIDIA driver has no {}", name);
  return address;
}

void fail_in_driver(const char* function, int status) {
  fail<Error>("CUDA: {} failed with {} ({}): {}", function, explain("cuGetErrorName", status),
              status, explain("cuGetErrorString", status));
}

const Driver& driver() {
  const DelayFork delay_fork;
  static const Driver instance = start_driver();  // It has no destructor to run at exit.
  return instance;
}

Gpu::Gpu(int index) : index_(index) {
  int count = 0;
  driver().get_device_count(&count);
  if (index < 0 || index >= count) {
    fail("CUDA: there is no device cuda:{}; the driver finds {}", index, count);
  }
  driver().get_device(&handle_, index);
}

int Gpu::attribute(Constant which) const {
  int value = 0;
  driver().get_device_attribute(&value, which, handle_);
  return value;
}

Handle Gpu::primary_context() const {
  struct Retained {
    ForkSafeMutex mutex;
    std::map<int, Handle> contexts;
  };
  const DelayFork delay_fork;
  static auto* const retained = new Retained;
  const std::lock_guard lock(retained->mutex);
  Handle& context = retained->contexts[index_];
  if (context == nullptr) {
    const RelaxedScope relaxed;
    driver().retain_primary_context(&context, handle_);
  }
  return context;
}

StreamScope::StreamScope(Handle context, Handle stream)
    : context_(context), stream_(stream), current_(context) {
  if (is_capturing(stream)) return;
  relaxed_.emplace();
  driver().get_stream_id(stream, &id_);
}

bool is_capturing(Handle stream) {
  int status = not_capturing;
  const int result = driver().get_capture_status.attempt(stream, &status);
  if (result == implicit_capture) {
    fail<Error>(
        "CUDA: the legacy default stream cannot be used while a blocking stream is being captured: "
        "pass another stream, or capture one that was created with CU_STREAM_NON_BLOCKING");
  }
  driver().get_capture_status.check(result);
  return status != not_capturing;
}

}  // namespace dropjit::jit::cuda
