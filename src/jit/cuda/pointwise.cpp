#include "jit/cuda/pointwise.hpp"

#include "jit/cuda/geometry.hpp"
#include "jit/cuda/run_loop.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The most shared memory for stages, which leaves room for several blocks on a multiprocessor.
/// Transposed tensors that do not fit are gathered instead.
constexpr std::int64_t most_staged_bytes = 40 << 10;

/// The copies between global and shared memory, in one direction.
class Copies {
 public:
  Copies(const Draft& draft, bool out) : draft_(draft), out_(out) {}

  /// Stages the elements of `buffer` at `offset` in shared memory, if they are consecutive down the
  /// rows and fit. Returns an expression for the current element, or "" if they are not staged.
  std::string add(std::size_t buffer, Ref offset) {
    const auto& [kernel, names, shared, slots] = draft_;
    const Instruction& ramp = kernel[offset];
    const bool is_transposed = ramp.op == Op::ramp && !run_start(kernel, offset) &&
                               row_step(kernel, ramp.operands[0]) == 1;
    const Scalar element = kernel.buffers[buffer].element;
    const std::int64_t bytes =
        (staged_tile.columns + 4) * (staged_tile.rows + 4) * bytes_of(element);
    if (!is_transposed || shared.bytes() + bytes > most_staged_bytes) return {};

    names.use("stage");
    const std::string stage = names.fresh(names.buffer(buffer) + "_stage");
    shared.add(text("Stage<{}>", spell(element)), stage, bytes);
    starts_.push_back(ramp.operands[0]);
    lines_ += text("{}->copy<{}>({}, {}, height, width);\n", stage, out_,
                   names.address(buffer, offset), names[ramp.operands[1]]);
    return text("{}->at(down, across + element)", stage);
  }

  /// Prints the copies, with the barrier that separates them from the main loop.
  std::string print() const {
    if (lines_.empty()) return {};
    Slots slots = draft_.slots;
    slots["copies"] = lines_;
    slots["row"] = "";
    for (const Ref ref : slice(draft_.kernel, starts_)) {
      if (draft_.kernel[ref].rate == Rate::row) slots["row"] += draft_.names.define(ref);
    }
    const std::string copies = fill("cuda/staged.cu", slots);
    return out_ ? "__syncthreads();\n" + copies : copies + "__syncthreads();\n";
  }

 private:
  const Draft& draft_;
  bool out_;
  std::vector<Ref> starts_;
  std::string lines_;
};

}  // namespace

std::string print_pointwise(Draft draft) {
  auto& [kernel, names, shared, slots] = draft;
  const std::vector<Pass> only = passes(kernel, Holding::nothing);
  AtHand staged;
  Copies in(draft, false);
  Copies out(draft, true);
  if (kernel.is_staged) {
    for (const Ref load : all_of(kernel, Op::load)) {
      const std::string element = in.add(kernel[load].immediate, kernel[load].operands[0]);
      if (!element.empty()) staged.values[load] = element;
    }
    for (const Store& store : only[0].stores) {
      const std::string element = out.add(store.buffer, store.offset);
      if (!element.empty()) staged.stores[{store.buffer, store.offset}] = element;
    }
  }
  RunLoop loop(kernel, names);
  loop.add(only[0], staged);
  slots["stage"] = in.print();
  slots["unstage"] = out.print();
  slots["row"] = names.define(Rate::row) + print_aligned(kernel, only, names);
  slots["elements"] = loop.print_loads() + loop.print();
  return fill("cuda/pointwise.cu", slots);
}

}  // namespace dropjit::jit::cuda
