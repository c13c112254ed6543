#include "jit/cpu/backend.hpp"

#include <array>
#include <atomic>

#include "jit/cpu/llvm.hpp"
#include "jit/cpu/printer.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/tensor/host_memory.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The least work for each thread. Fewer elements take no longer to process than a thread takes to
/// wake.
constexpr std::int64_t elements_per_thread = 32768;

struct Workspace {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
};

/// A lock-free pool that keeps workspaces between calls, so that a warm call allocates nothing.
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

/// Divides the tiles of one launch among tasks. A task starts with the same share on every call, so
/// its data is still in its core's cache. It then steals chunks from the other shares, so that one
/// slow thread does not delay the launch.
class Launch {
 public:
  Launch(LinkedKernel::Entry entry, const std::uint64_t* words, std::int64_t tiles,
         std::int64_t tasks)
      : entry_(entry),
        words_(words),
        count_(std::min<std::size_t>(static_cast<std::size_t>(tasks), shares_.size())),
        chunk_(std::max<std::int64_t>(tiles / (tasks * chunks_per_task), 1)) {
    const auto count = static_cast<std::int64_t>(count_);
    std::int64_t first = 0;
    for (Share& share : std::span(shares_).first(count_)) {
      const std::int64_t size = tiles / count + (&share - shares_.data() < tiles % count ? 1 : 0);
      share.next.store(first, std::memory_order_relaxed);
      share.end = first += size;
    }
  }

  void work(std::size_t task, void* scratch) {
    const DefaultFloatMode float_mode;
    for (std::size_t turn = 0; turn < count_; ++turn) {
      Share& share = shares_[(task + turn) % count_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t first = share.next.fetch_add(chunk_);
        if (first < share.end) entry_(first, std::min(first + chunk_, share.end), words_, scratch);
      }
    }
  }

 private:
  static constexpr std::int64_t chunks_per_task = 16;

  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  std::array<Share, 64> shares_;
  LinkedKernel::Entry entry_;
  const std::uint64_t* words_;
  std::size_t count_;
  std::int64_t chunk_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const Processor& processor, int threads, Allocator allocator, ParallelFor parallel_for)
      : printer_(processor, threads),
        compiler_(make_compiler(processor)),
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
    std::optional<TeamScope> team;
    if (call.openmp_team != 0) team.emplace(call.openmp_team);

    // One allocation holds the plan's workspace, followed by each thread's scratch memory.
    std::size_t scratch_bytes = 0;
    for (const Step& step : call.plan.steps) {
      if (step.geometry.scratch_bytes == 0) continue;
      scratch_bytes = std::max(scratch_bytes,
                               static_cast<std::size_t>(tasks(step)) * step.geometry.scratch_bytes);
    }
    std::unique_ptr<Workspace> workspace =
        find_workspace(call.plan.workspace_bytes + scratch_bytes);
    auto* memory = static_cast<std::byte*>(workspace ? workspace->memory.get() : nullptr);
    std::array<std::uint64_t, max_words> words;
    for (std::size_t index = 0; index < call.plan.steps.size(); ++index) {
      const Step& step = call.plan.steps[index];
      resolve_words(step, call, memory, words.data());
      launch(static_cast<const LinkedKernel&>(*call.code[index]), step, words.data(),
             memory + call.plan.workspace_bytes);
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

  std::int64_t tasks(const Step& step) const {
    return std::clamp<std::int64_t>(
        std::min(step.geometry.tiles, step.geometry.work / elements_per_thread), 1, threads_);
  }

  void launch(const LinkedKernel& kernel, const Step& step, const std::uint64_t* words,
              std::byte* scratch) const {
    const std::int64_t count = tasks(step);
    if (count == 1) {
      const DefaultFloatMode float_mode;
      return kernel.entry(0, step.geometry.tiles, words, scratch);
    }
    Launch launch(kernel.entry, words, step.geometry.tiles, count);
    const auto work = [&](int index) {
      const auto task = static_cast<std::size_t>(index);
      launch.work(task, scratch + task * step.geometry.scratch_bytes);
    };
    parallel_for_(static_cast<int>(count), std::ref(work));
    // The host's thread pool may drop tasks while it shuts down, so run any tiles that are left.
    work(0);
  }

  LlvmPrinter printer_;
  std::unique_ptr<Compiler> compiler_;
  int threads_;
  Allocator allocator_;
  ParallelFor parallel_for_;
  WorkspacePool workspaces_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Processor& processor, int threads, Allocator allocator,
                                      ParallelFor parallel_for) {
  require_runnable(processor);
  return std::make_unique<CpuBackend>(processor, threads, std::move(allocator),
                                      std::move(parallel_for));
}

}  // namespace dropjit::jit::cpu
