#include "grid.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "sanitizer.hpp"
#include "tensor_cores.hpp"

namespace stand_in {
namespace {

constexpr unsigned warp_size = 32;
constexpr std::size_t stack_bytes = std::size_t{256} << 10;

Extent position(unsigned number, Extent extent) {
  return {number % extent.x, number / extent.x % extent.y, number / extent.x / extent.y};
}

unsigned volume(Extent extent) { return extent.x * extent.y * extent.z; }

struct Copy {
  void* to = nullptr;
  std::array<unsigned char, 16> bytes{};
};

struct Fiber {
  enum class State : std::uint8_t { ready, at_barrier, at_shuffle, at_matrix, done };

  State state = State::done;
  ucontext_t context{};
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  unsigned mask = 0;
  unsigned source = 0;
  unsigned long long sent = 0;
  unsigned long long received = 0;
  WarpInstruction instruction = nullptr;
  Operands operands;
  /// Asynchronous copies, which complete only when the thread waits for them.
  std::vector<Copy> copies;
};

class Grid {
 public:
  Grid(const Entry& entry, Extent block, unsigned shared_bytes, void* const* arguments)
      : entry_(entry), arguments_(arguments), shared_(shared_bytes) {
    running = this;
    thread_.block = block;
    thread_.shared = shared_.data();
    thread_.barrier = [] { running->wait(Fiber::State::at_barrier); };
    thread_.shuffle = [](unsigned mask, unsigned long long bits, unsigned source) {
      Fiber& fiber = *running->current_;
      fiber.mask = mask;
      fiber.sent = bits;
      fiber.source = source;
      running->wait(Fiber::State::at_shuffle);
      return fiber.received;
    };
    thread_.load_matrices = [](bool transposed, unsigned* to, const void* row) {
      if (running->is_shared(row))
        running->meet(load_matrices(transposed), {.result = to, .a = row});
    };
    thread_.multiply_add = [](bool is_bfloat16, float* sums, const unsigned* a, const unsigned* b) {
      running->meet(multiply_add(is_bfloat16), {sums, a, b});
    };
    thread_.copy_async = [](void* to, const void* from, bool present) {
      if (!running->is_shared(to) || !running->thread_.access(from, 16)) return;
      Copy& copy = running->current_->copies.emplace_back(Copy{.to = to});
      if (present) std::memcpy(copy.bytes.data(), from, copy.bytes.size());
      // On a GPU the data may arrive at any time, so spoil the destination until the wait.
      std::memset(to, 0xff, copy.bytes.size());
    };
    thread_.wait_for_copies = [] {
      for (const auto& [to, bytes] : running->current_->copies) {
        std::memcpy(to, bytes.data(), bytes.size());
      }
      running->current_->copies.clear();
    };
    thread_.access = [](const void* address, unsigned bytes) {
      Outcome& outcome = running->outcome_;
      if (bytes == 16) outcome.vector_bytes += bytes;
      if (reinterpret_cast<std::uintptr_t>(address) % bytes == 0) return true;
      outcome.fault = "a misaligned access of " + std::to_string(bytes) + " bytes";
      outcome.misaligned = true;
      return false;
    };
  }

  Outcome run(Extent grid, bool cooperative) {
    // A GPU promises no order of blocks or threads. Code that wrongly relies on an order tends to
    // assume ascending order, so run backwards.
    for (unsigned block = volume(grid); block-- > 0 && outcome_.fault.empty();) {
      thread_.block_index = position(block, grid);
      std::ranges::fill(shared_, 0xff);  // No block may rely on what another left in shared memory.
      if (cooperative) {
        run_together(/*backwards=*/block % 2 == 1);
        continue;
      }
      for (unsigned thread = volume(thread_.block); thread-- > 0;) {
        thread_.index = position(thread, thread_.block);
        entry_.run(&thread_, arguments_);
      }
    }
    return outcome_;
  }

 private:
  static std::span<Fiber> take_fibers(unsigned count) {
    static auto* const fibers = new std::vector<Fiber>;
    if (fibers->size() < count) fibers->resize(count);
    return std::span(*fibers).first(count);
  }

  static void start(Fiber& fiber) {
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_flags = 0, .ss_size = stack_bytes};
    makecontext(
        &fiber.context,
        [] {
          running->home_ = finish_switch(nullptr);
          running->entry_.run(&running->thread_, running->arguments_);
          running->wait(Fiber::State::done);
        },
        0);
    // With `uc_stack` set, ASan would forget the stack's red zones at each context switch.
    fiber.context.uc_stack = {};
    // Clear the red zones of the previous run's frames, which never returned.
    unpoison(fiber.stack.get() + stack_bytes - 4096, 4096);
    fiber.state = Fiber::State::ready;
    fiber.copies.clear();
  }

  /// Whether 16 bytes at `address` are aligned and in shared memory. If not, that is a fault.
  bool is_shared(const void* address) {
    const auto at = reinterpret_cast<std::uintptr_t>(address) -
                    reinterpret_cast<std::uintptr_t>(shared_.data());
    if (at % 16 == 0 && at < shared_.size()) return true;
    outcome_.fault = "a matrix's row or a copy is misaligned, or not in shared memory";
    return false;
  }

  void meet(WarpInstruction instruction, Operands operands) {
    current_->instruction = instruction;
    current_->operands = operands;
    wait(Fiber::State::at_matrix);
  }

  /// Runs the matrix instruction of each warp whose lanes are all waiting at the same instruction.
  static bool complete_matrices(std::span<Fiber> fibers) {
    bool any = false;
    for (; fibers.size() >= warp_size; fibers = fibers.subspan(warp_size)) {
      const std::span<Fiber> warp = fibers.first(warp_size);
      const WarpInstruction instruction = warp[0].instruction;
      const auto is_there = [&](const Fiber& fiber) {
        return fiber.state == Fiber::State::at_matrix && fiber.instruction == instruction;
      };
      if (!std::ranges::all_of(warp, is_there)) continue;
      std::array<Operands, warp_size> lanes;
      std::ranges::transform(warp, lanes.begin(), &Fiber::operands);
      instruction(lanes);
      for (Fiber& fiber : warp) fiber.state = Fiber::State::ready;
      any = true;
    }
    return any;
  }

  void run_together(bool backwards) {
    const unsigned count = volume(thread_.block);
    const std::span<Fiber> fibers = take_fibers(count);
    for (Fiber& fiber : fibers) start(fiber);
    do {
      for (unsigned turn = 0; turn < count; ++turn) {
        const unsigned thread = backwards ? count - 1 - turn : turn;
        if (fibers[thread].state != Fiber::State::ready) continue;
        thread_.index = position(thread, thread_.block);
        thread_.lane = thread % warp_size;
        resume(fibers[thread]);
      }
    } while (complete_shuffles(fibers) || complete_matrices(fibers) || complete_barrier(fibers));
    if (outcome_.fault.empty() && !all_are(fibers, Fiber::State::done)) {
      outcome_.fault = "threads wait at a barrier or shuffle that the others never reach";
    }
  }

  static bool all_are(std::span<Fiber> fibers, Fiber::State state) {
    return std::ranges::all_of(fibers, [&](const Fiber& fiber) { return fiber.state == state; });
  }

  static bool complete_barrier(std::span<Fiber> fibers) {
    if (!all_are(fibers, Fiber::State::at_barrier)) return false;
    for (Fiber& fiber : fibers) fiber.state = Fiber::State::ready;
    return true;
  }

  /// Whether all the lanes in the shuffle mask of `lane` have reached a shuffle with that mask.
  static bool group_has_met(std::span<Fiber> warp, unsigned lane) {
    const unsigned mask = warp[lane].mask;
    for (unsigned other = 0; other < warp_size; ++other) {
      if ((mask >> other & 1) == 0) continue;
      if (other >= warp.size() || warp[other].state != Fiber::State::at_shuffle) return false;
      if (warp[other].mask != mask) return false;
    }
    return true;
  }

  bool complete_shuffles(std::span<Fiber> fibers) {
    std::vector<Fiber*> released;
    unsigned met = 0;  // The lanes of this warp whose group is known to have met.
    for (unsigned thread = 0; thread < fibers.size(); ++thread) {
      Fiber& fiber = fibers[thread];
      const unsigned lane = thread % warp_size;
      const std::span<Fiber> warp = fibers.subspan(thread - lane);
      if (lane == 0) met = 0;
      if (fiber.state != Fiber::State::at_shuffle) continue;
      if ((met >> lane & 1) == 0 && !group_has_met(warp, lane)) continue;
      met |= fiber.mask;
      const unsigned source = fiber.source;
      if (source >= warp_size || (fiber.mask >> lane & fiber.mask >> source & 1) == 0) {
        outcome_.fault = "a shuffle between lanes that its mask does not name";
      } else {
        fiber.received = warp[source].sent;
      }
      released.push_back(&fiber);
    }
    for (Fiber* fiber : released) fiber->state = Fiber::State::ready;
    return !released.empty();
  }

  void resume(Fiber& fiber) {
    current_ = &fiber;
    void* saved = nullptr;
    start_switch(&saved, {fiber.stack.get(), stack_bytes});
    swapcontext(&scheduler_, &fiber.context);
    finish_switch(saved);
  }

  void wait(Fiber::State state) {
    Fiber& fiber = *current_;
    fiber.state = state;
    void* saved = nullptr;
    start_switch(state == Fiber::State::done ? nullptr : &saved, home_);
    swapcontext(&fiber.context, &scheduler_);
    finish_switch(saved);
  }

  static inline Grid* running = nullptr;

  const Entry& entry_;
  void* const* arguments_;
  std::vector<unsigned char> shared_;
  Thread thread_;
  Outcome outcome_;
  ucontext_t scheduler_{};
  Stack home_;
  Fiber* current_ = nullptr;
};

}  // namespace

Outcome run_grid(const Entry& entry, Extent grid, Extent block, unsigned shared_bytes,
                 void* const* arguments, bool cooperative) {
  std::fenv_t callers{};  // The host thread's floating-point mode must not affect a kernel.
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  Outcome outcome = Grid(entry, block, shared_bytes, arguments).run(grid, cooperative);
  std::fesetenv(&callers);
  return outcome;
}

}  // namespace stand_in
