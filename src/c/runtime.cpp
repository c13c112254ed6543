#include "c/runtime.hpp"

#include <cstring>

#include "c/arguments.hpp"
#include "c/functions.hpp"
#include "c/status.hpp"

namespace dropjit::c {
namespace {

Allocator host_allocator(const dropjit_runtime_options& host) {
  if ((host.allocate == nullptr) != (host.deallocate == nullptr)) {
    fail("runtime_create: options must set both allocate and deallocate, or neither");
  }
  if (host.allocate == nullptr) return {};
  return [host](std::size_t bytes, Device device, void* stream) -> std::shared_ptr<void> {
    const int type = device.kind == DeviceKind::cpu ? DROPJIT_DL_CPU : DROPJIT_DL_CUDA;
    void* memory = host.allocate(host.context, bytes, type, device.index, stream);
    if (memory == nullptr) return nullptr;
    return {memory, [=](void* given) {
              host.deallocate(host.context, given, bytes, type, device.index, stream);
            }};
  };
}

ParallelFor host_parallel_for(const dropjit_runtime_options& host) {
  if (host.parallel_for == nullptr) return {};
  using Task = std::function<void(int)>;
  return [host](int count, const Task& task) {
    const auto run = [](void* work, std::int32_t index) { (*static_cast<Task*>(work))(index); };
    host.parallel_for(host.context, count, run, const_cast<Task*>(&task));
  };
}

LogSink host_log(const dropjit_runtime_options& host) {
  if (host.log == nullptr) return {};
  return [host](std::string_view line) { host.log(host.context, std::string(line).c_str()); };
}

RuntimeOptions runtime_options(const dropjit_runtime_options& host) {
  RuntimeOptions options{.cache = {.disk = host.memory_only == 0},
                         .allocator = host_allocator(host),
                         .parallel_for = host_parallel_for(host),
                         .log = host_log(host)};
  if (host.threads != 0) options.threads = host.threads;
  if (host.cache_directory != nullptr) options.cache.directory = host.cache_directory;
  if (host.cache_max_size != 0) options.cache.max_size = host.cache_max_size;
  return options;
}

}  // namespace
}  // namespace dropjit::c

dropjit_runtime::dropjit_runtime(dropjit::RuntimeOptions options) : runtime_(std::move(options)) {
  using namespace dropjit::c;
  for (const std::string_view name : names) {
    const auto operation = static_cast<Operation>(operations_.size());
    operations_.push_back(runtime_.jit_configurable(std::bind_front(function_of, operation),
                                                    {.name = std::string(name)}));
  }
}

const char* dropjit_version() { return DROPJIT_VERSION; }

dropjit_status dropjit_runtime_create(const dropjit_runtime_options* options,
                                      dropjit_runtime** runtime) {
  using namespace dropjit::c;
  return guarded([&] {
    required({"runtime_create", "runtime"}, runtime) = nullptr;
    *runtime = new dropjit_runtime(runtime_options(read_options("runtime_create", options)));
  });
}

void dropjit_runtime_destroy(dropjit_runtime* runtime) { delete runtime; }

dropjit_status dropjit_runtime_stats(const dropjit_runtime* runtime, dropjit_stats* stats) {
  using namespace dropjit::c;
  return guarded([&] {
    const dropjit::Stats now = required({"runtime_stats", "runtime"}, runtime).runtime().stats();
    const Parameter parameter{"runtime_stats", "stats"};
    const dropjit_stats known{.size = declared_size(parameter, &required(parameter, stats)),
                              .traces = now.traces,
                              .launches = now.launches,
                              .compiles = now.compiles,
                              .memory_hits = now.memory_hits,
                              .disk_hits = now.disk_hits};
    std::memset(stats, 0, known.size);
    std::memcpy(stats, &known, std::min(known.size, sizeof known));
  });
}
