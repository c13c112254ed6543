#include "jit/cuda/module.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#include "jit/cuda/progress.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit::cuda {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// The modules that are waiting to be unloaded, by context. They outlive the runtimes that loaded
/// them.
struct Retired {
  ForkSafeMutex mutex;
  std::map<Handle, std::vector<Handle>> modules;
};

Retired& retired() {
  const DelayFork delay_fork;
  static auto* const instance = new Retired;
  return *instance;
}

void unload_retired(Handle context) {
  std::vector<Handle> modules;
  {
    const std::lock_guard lock(retired().mutex);
    std::vector<Handle>& waiting = retired().modules[context];
    if (waiting.size() < max_retired_modules) return;
    modules.swap(waiting);
  }
  if (Progress::of(context).wait()) {
    for (Handle module : modules) driver().unload_module.attempt(module);
    return;
  }
  // The modules' kernels may still be queued, so put the modules back for the next load to retry.
  const std::lock_guard lock(retired().mutex);
  std::vector<Handle>& waiting = retired().modules[context];
  waiting.insert(waiting.end(), modules.begin(), modules.end());
}

}  // namespace

void Module::Retire::operator()(Handle module) const {
  const std::lock_guard lock(retired().mutex);
  retired().modules[context].push_back(module);
}

Module::Module(Handle context, std::string_view binary) : module_(nullptr, Retire{context}) {
  const RelaxedScope relaxed;
  unload_retired(context);
  // Copy the binary to aligned memory. The driver reads the ELF headers in place, and a cache entry
  // may hold them at any offset.
  std::vector<std::uint64_t> image(binary.size() / word_bytes + 1);
  std::memcpy(image.data(), binary.data(), binary.size());
  Handle module = nullptr;
  driver().load_module(&module, image.data());
  module_.reset(module);

  // Looking up a function also completes a lazy load, which must not happen later during a capture.
  driver().get_function(&kernel_, module, "dropjit_kernel");
  constexpr const char* upload = "dropjit_upload";
  if (binary.find(upload) != std::string_view::npos) {
    driver().get_function(&upload_, module, upload);
  }
}

Module::~Module() {
  if (in_graph_) std::ignore = module_.release();
}

void Module::allow_shared_memory(std::size_t bytes) const {
  if (bytes <= plain_shared_bytes) return;
  // A generic kernel's launches may need different amounts, so the limit is only ever raised.
  const std::lock_guard lock(mutex_);
  if (bytes <= allowed_shared_bytes_) return;
  const RelaxedScope relaxed;
  driver().set_function_attribute(kernel_, dynamic_shared_bytes, static_cast<int>(bytes));
  allowed_shared_bytes_ = bytes;
}

void Module::launch(const Geometry& geometry, std::span<std::uint64_t> words, Handle stream) const {
  std::array<void*, max_words> parameters;
  std::ranges::transform(words, parameters.begin(), [](std::uint64_t& word) { return &word; });
  const auto [x, y, z] = geometry.threads;
  driver().launch(kernel_, static_cast<unsigned>(blocks_of(geometry)), 1, 1, x, y, z,
                  static_cast<unsigned>(geometry.scratch_bytes), stream, parameters.data(),
                  nullptr);
}

void Module::upload(std::byte* destination, std::span<const std::byte> source,
                    Handle stream) const {
  std::array<std::uint64_t, max_threads> chunk{};
  std::array<void*, 2> parameters{static_cast<void*>(&destination), chunk.data()};
  while (!source.empty()) {
    const std::size_t bytes = std::min(source.size(), sizeof chunk);
    std::memcpy(chunk.data(), source.data(), bytes);
    driver().launch(upload_, 1, 1, 1, static_cast<unsigned>(bytes / word_bytes), 1, 1, 0, stream,
                    parameters.data(), nullptr);
    source = source.subspan(bytes);
    destination += bytes;
  }
}

}  // namespace dropjit::jit::cuda
