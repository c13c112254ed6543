#include "jit/cpu/backend.hpp"

#include <array>
#include <atomic>

#include "jit/cpu/llvm.hpp"
#include "jit/cpu/printer.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/float_mode.hpp"
#include "jit/tensor/host_memory.hpp"
#include "jit/text.hpp"

namespace dropjit::jit::cpu {
namespace {

/// Less than this takes no longer than waking a thread for it.
constexpr std::int64_t elements_per_thread = 32768;

struct Workspace {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
};

/// Keeps workspaces between calls, so that a warm call allocates nothing. It has no lock.
class WorkspacePool {
 public:
  ~WorkspacePool() {
    while (take() != nullptr) {
    }
  }

  std::unique_ptr<Workspace> take() {
    for (std::atomic<Workspace*>& slot : slots_) {
      if (slot.load() == nullptr) continue;
      if (Workspace* found = slot.exchange(nullptr)) return std::unique_ptr<Workspace>(found);
    }
    return nullptr;
  }

  void give_back(std::unique_ptr<Workspace> workspace) {
    if (workspace->bytes > largest_kept) return;
    Workspace* held = workspace.release();
    for (std::atomic<Workspace*>& slot : slots_) {
      if (held != nullptr) held = slot.exchange(held);
    }
    workspace.reset(held);
  }

 private:
  static constexpr std::size_t largest_kept = std::size_t{64} << 20;
  std::array<std::atomic<Workspace*>, 64> slots_{};
};

/// The tiles of one launch. Threads take them in chunks, so that a slow thread holds up nobody.
struct Launch {
  LinkedKernel::Entry entry;
  const std::uint64_t* words;
  std::int64_t tiles;
  std::int64_t chunk;
  std::atomic<std::int64_t> next{0};

  void work() {
    const DefaultFloatMode float_mode;
    for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < tiles;) {
      entry(first, std::min(first + chunk, tiles), words);
    }
  }
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const Target& target, int threads, Allocator allocator, ParallelFor parallel_for)
      : printer_(target),
        compiler_(make_compiler(target)),
        threads_(threads),
        allocator_(std::move(allocator)),
        parallel_for_(parallel_for ? std::move(parallel_for) : openmp_parallel_for(threads)) {}

  Device device() const override { return Device::cpu(); }
  const Printer& printer() const override { return printer_; }
  const Compiler& compiler() const override { return *compiler_; }
  std::shared_ptr<const Code> load(std::string_view binary) override { return link(binary); }

  std::shared_ptr<void> allocate(std::size_t bytes, void* /*stream*/) override {
    if (!allocator_) return allocate_host(bytes);
    std::shared_ptr<void> memory = allocator_(bytes, device(), nullptr);
    if (!memory && bytes > 0)
      fail<Error>("the host's allocator gave no memory for {} bytes", bytes);
    return memory;
  }

  void run(const Call& call) override {
    std::unique_ptr<Workspace> workspace = find_workspace(call.plan.workspace_bytes);
    std::array<std::uint64_t, max_words> words;
    for (std::size_t index = 0; index < call.plan.steps.size(); ++index) {
      const Step& step = call.plan.steps[index];
      resolve_words(step, call, workspace ? workspace->memory.get() : nullptr, words.data());
      launch(static_cast<const LinkedKernel&>(*call.code[index]), step, words.data());
    }
    if (workspace) workspaces_.give_back(std::move(workspace));
  }

 private:
  std::unique_ptr<Workspace> find_workspace(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    std::unique_ptr<Workspace> workspace = workspaces_.take();
    if (workspace && workspace->bytes >= bytes) return workspace;
    workspace.reset();
    return std::make_unique<Workspace>(Workspace{allocate(bytes, nullptr), bytes});
  }

  void launch(const LinkedKernel& kernel, const Step& step, const std::uint64_t* words) const {
    const std::int64_t elements = step.space.batch * step.space.rows * step.space.columns;
    const std::int64_t threads =
        std::min({std::int64_t{threads_}, step.tiles, elements / elements_per_thread});
    if (threads <= 1) {
      const DefaultFloatMode float_mode;
      return kernel.entry(0, step.tiles, words);
    }
    constexpr std::int64_t chunks_per_thread = 16;
    Launch launch{kernel.entry, words, step.tiles,
                  std::max<std::int64_t>(step.tiles / (threads * chunks_per_thread), 1)};
    parallel_for_(static_cast<int>(threads), [&launch](int) { launch.work(); });
    // A host's pool that is shutting down may drop its tasks, and must not leave tiles unwritten.
    launch.work();
  }

  LlvmPrinter printer_;
  std::unique_ptr<Compiler> compiler_;
  int threads_;
  Allocator allocator_;
  ParallelFor parallel_for_;
  WorkspacePool workspaces_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Target& target, int threads, Allocator allocator,
                                      ParallelFor parallel_for) {
  require_runnable(target);
  return std::make_unique<CpuBackend>(target, threads, std::move(allocator),
                                      std::move(parallel_for));
}

}  // namespace dropjit::jit::cpu
