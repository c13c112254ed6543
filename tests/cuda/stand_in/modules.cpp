// The stand-in driver: modules and launches.

#include <dlfcn.h>

#include <cstring>
#include <span>
#include <stdexcept>

#include "grid.hpp"
#include "host_compiler.hpp"
#include "sanitizer.hpp"
#include "state.hpp"

struct CUmod_st {  // NOLINT(readability-identifier-naming): cuda.h declares it.
  void* library = nullptr;
  CUcontext context = nullptr;
  bool cooperative = false;
  std::vector<CUfunction> functions{};
};

namespace stand_in {
namespace {

/// A launch, with its own copy of the arguments.
struct Launch {
  CUfunction function;
  Extent grid;
  Extent block;
  unsigned shared_bytes;
  std::vector<std::vector<char>> arguments{};

  /// The allocations that the arguments point into. The kernel may touch no other memory.
  std::vector<std::shared_ptr<Allocation>> reachable() const {
    std::vector<std::shared_ptr<Allocation>> memory;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const unsigned element = function->entry->parameters[index].pointee_size;
      CUdeviceptr address = 0;
      if (element > 0) std::memcpy(&address, arguments[index].data(), sizeof address);
      if (address == 0) continue;
      require(address % element == 0, CUDA_ERROR_MISALIGNED_ADDRESS, "a pointer is misaligned");
      memory.push_back(find_memory(address, element));
    }
    return memory;
  }

  void operator()() {
    require(function->loaded, CUDA_ERROR_LAUNCH_FAILED, "the kernel's module has been unloaded");
    const auto memory = reachable();
    std::vector<void*> pointers;
    pointers.reserve(arguments.size());
    for (std::vector<char>& argument : arguments) pointers.push_back(argument.data());

    for (const auto& allocation : memory) unpoison(allocation->memory, allocation->bytes);
    const Outcome outcome = run_grid(*function->entry, grid, block, shared_bytes, pointers.data(),
                                     function->cooperative);
    for (const auto& allocation : memory) poison(allocation->memory, allocation->bytes);

    controls().vector_bytes += outcome.vector_bytes;
    if (outcome.fault.empty()) return;
    function->context->fault =
        outcome.misaligned ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_LAUNCH_FAILED;
    require(false, function->context->fault, outcome.fault);
  }
};

bool within(Extent extent, Extent limit) {
  return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return api("cuModuleLoadData", [&] {
    CUcontext context = current_context();
    require_unsafe_calls_allowed();
    const std::string text = static_cast<const char*>(image);
    constexpr std::string_view magic = "stand-in ";
    require(text.starts_with(magic), CUDA_ERROR_INVALID_IMAGE, "not from the stand-in NVRTC");
    const int built_for = std::stoi(text.substr(magic.size(), 4));
    const int device = controls().capabilities.at(static_cast<std::size_t>(context->device));
    require(built_for / 10 == device / 10 && built_for <= device, CUDA_ERROR_NO_BINARY_FOR_GPU,
            "the CUBIN is for another architecture");
    void* library = nullptr;
    try {
      library = load_behind_shim(text.substr(text.find('\n') + 1), built_for);
    } catch (const std::runtime_error& error) {
      require(false, CUDA_ERROR_INVALID_IMAGE, error.what());
    }
    *module = new CUmod_st{.library = library,
                           .context = context,
                           .cooperative = text.find("_sync") != std::string::npos};
    state().modules.insert(*module);
    ++controls().modules;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return api("cuModuleUnload", [&] {
    require(state().modules.contains(module), CUDA_ERROR_INVALID_HANDLE, "it is not loaded");
    require(module->context == current_context(), CUDA_ERROR_INVALID_CONTEXT,
            "the module is another context's");
    require_unsafe_calls_allowed();
    for (CUfunction function : module->functions) function->loaded = false;
    state().modules.erase(module);
    delete module;
    --controls().modules;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return api("cuModuleGetFunction", [&] {
    require_unsafe_calls_allowed();
    const void* entry = dlsym(module->library, (std::string(name) + "_entry").c_str());
    require(entry != nullptr, CUDA_ERROR_NOT_FOUND, std::string("there is no ") + name);
    *function = &state().functions.emplace_back(CUfunc_st{.entry = static_cast<const Entry*>(entry),
                                                          .context = module->context,
                                                          .cooperative = module->cooperative});
    module->functions.push_back(*function);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return api("cuFuncSetAttribute", [&] {
    require_unsafe_calls_allowed();
    require(function != nullptr && function->loaded && function->context == current_context(),
            CUDA_ERROR_INVALID_HANDLE, "the kernel is not loaded in the current context");
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
                value <= most_shared_bytes,
            CUDA_ERROR_INVALID_VALUE, "the stand-in lacks that attribute, or that much memory");
    function->shared_bytes = static_cast<unsigned>(value);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream handle, void** arguments, void** extra) {
  return api("cuLaunchKernel", [&] {
    CUstream_st& stream = find_stream(handle);
    require(function != nullptr && function->loaded && function->context == stream.context,
            CUDA_ERROR_INVALID_HANDLE, "the kernel is not loaded in the current context");
    Launch launch{function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    require(within(launch.grid, {0x7FFFFFFF, 65535, 65535}), CUDA_ERROR_INVALID_VALUE,
            "the grid is empty or too large");
    require(within(launch.block, {1024, 1024, 64}) &&
                block_x * block_y * block_z <= function->entry->launch_bound,
            CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
    require(shared_bytes <= function->shared_bytes, CUDA_ERROR_INVALID_VALUE,
            "the function has not been allowed that much shared memory");
    require(arguments != nullptr && extra == nullptr, CUDA_ERROR_INVALID_VALUE,
            "the stand-in takes arguments one by one");

    std::size_t packed = 0;
    for (const Parameter& parameter :
         std::span(function->entry->parameters, function->entry->parameter_count)) {
      const auto* bytes = static_cast<const char*>(*arguments++);
      launch.arguments.emplace_back(bytes, bytes + parameter.size);
      packed += (std::size_t{parameter.size} + 7) / 8 * 8;
    }
    require(packed <= 4096, CUDA_ERROR_INVALID_VALUE, "the parameters take more than 4 KB");
    launch.reachable();
    submit(stream, launch);
  });
}
