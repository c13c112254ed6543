#include "jit/cuda/rows.hpp"

#include <algorithm>

#include "jit/cuda/geometry.hpp"
#include "jit/cuda/run_loop.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// Of a thread's 255. The rest are for the work in between.
constexpr std::int64_t spare_registers = 160;

class RowsText {
 public:
  RowsText(const Kernel& kernel, Spelling& names, Slots slots)
      : kernel_(kernel),
        names_(names),
        slots_(std::move(slots)),
        is_wide_(kernel.widest > block_terms),
        steps_(
            divide_up(std::min(kernel.widest, block_terms), accumulators.count * accumulators.run)),
        passes_(passes(kernel, Holding::loads)),
        totals_(total_pass(kernel).stores) {
    // A warp that takes a second block would overwrite what it holds of the first.
    const bool one_block_each = kernel.widest <= max_threads / 32 * block_terms;
    if (!one_block_each || held_registers() > spare_registers)
      passes_ = passes(kernel, Holding::nothing);

    std::int64_t registers = held_registers();
    for (const Store& total : totals_) registers += registers_for(total.value);
    if (!one_block_each || registers > spare_registers) return;
    for (const Store& total : totals_)
      running_.push_back(names_.fresh(names_[total.value] + "_running"));
  }

  std::string print() {
    std::string body;
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      body += names_.define(Rate::row, index);
      body += pass(passes_[index], index + 1 == passes_.size());
    }
    body += names_.define(Rate::row, passes_.size());
    for (const Store& store : row_stores(kernel_)) {
      body += text("if (threadIdx.x == 0) {}[{}] = {};\n", names_.buffer(store.buffer),
                   names_[store.offset], names_[store.value]);
    }
    slots_["passes"] = body;
    slots_["start"] = start_totals();
    slots_["finish"] = finish_totals();
    return fill("cuda/rows.cu", slots_);
  }

 private:
  std::int64_t registers_for(Ref ref) const {
    if (kernel_[ref].type == Scalar::boolean) return steps_;
    return steps_ * (bit_width(kernel_[ref].type) == 64 ? 16 : 8);
  }

  /// The most that are held at any time between two passes.
  std::int64_t held_registers() const {
    std::int64_t most = 0;
    std::set<Ref> live;
    for (std::size_t index = passes_.size(); index-- > 0;) {
      for (const Ref ref : passes_[index].held) live.erase(ref);
      live.insert(passes_[index].recalled.begin(), passes_[index].recalled.end());
      std::int64_t registers = 0;
      for (const Ref ref : live) registers += registers_for(ref);
      most = std::max(most, registers);
    }
    return most;
  }

  /// `loop` for each of the thread's runs, with `start` and `finish` around each block of them.
  std::string sweep(const RunLoop& loop, const std::string& start = {},
                    const std::string& finish = {}) {
    // Only a constant index leaves an array in registers.
    slots_["unroll"] = text("{}", held_registers() > 0 || !running_.empty() ? steps_ : 1);
    slots_["steps"] = text("{}", steps_);
    slots_["first"] = is_wide_ ? "block_terms * block + 8 * (threadIdx.x % 32)" : "8 * threadIdx.x";
    slots_["elements"] = loop.print();
    std::string body = start + fill("cuda/steps.cu", slots_) + finish;
    return is_wide_ ? fill("cuda/blocks.cu", {{"body", body}}) : body;
  }

  std::string pass(const Pass& pass, bool is_last) {
    std::string before;
    RunLoop loop(kernel_, names_);
    for (const Ref ref : pass.recalled) {
      const bool is_bit = kernel_[ref].type == Scalar::boolean;
      loop.add(names_.define(
          ref, held_.at(ref) + (is_bit ? "[step] >> element & 1" : "[step][element]")));
    }
    loop.add(pass);
    for (const Ref ref : pass.held) before += hold(ref, loop);
    if (is_last) accumulate_totals(loop);

    std::string start;
    std::string finish;
    std::string after;
    for (const Ref ref : pass.reductions) {
      const Instruction& reduction = kernel_[ref];
      const std::string_view type = spell(reduction.type);
      const std::string_view combine = names_.combiner(static_cast<Op>(reduction.immediate));
      const std::string& identity = names_[reduction.operands[1]];
      const std::string partial = names_.fresh(names_[ref] + "_partial");
      start += text("{} {} = {};\n", type, partial, identity);
      loop.add(text("if (element < count) {0} = {1}::of({0}, {2});\n", partial, combine,
                    names_[reduction.operands[0]]));
      const std::string of_block =
          text("{}<{}>({})", names_.use("reduce_along_x"), combine, partial);
      if (!is_wide_) {
        finish += names_.define(ref, of_block);
        continue;
      }
      const std::string blocks = names_.fresh(names_[ref] + "_blocks");
      before +=
          text("__shared__ {} {}[{}];\n", type, blocks, divide_up(kernel_.widest, block_terms));
      finish += text("{0} = {1};\nif (threadIdx.x % 32 == 0) {2}[block] = {0};\n", partial,
                     of_block, blocks);
      after += names_.define(ref, text("{}<{}>({}, width, {})", names_.use("reduce_blocks"),
                                       combine, blocks, identity));
    }
    return before + sweep(loop, start, finish) + after;
  }

  /// Has `loop` keep `ref`, and returns the declaration of where.
  std::string hold(Ref ref, RunLoop& loop) {
    const std::string& name = held_[ref] = names_.fresh(names_[ref] + "_held");
    if (kernel_[ref].type == Scalar::boolean) {
      loop.add(text("{}[step] |= u32({}) << element;\n", name, names_[ref]));
      return text("u32 {}[{}] = {{}};\n", name, steps_);
    }
    loop.add(text("{}[step][element] = {};\n", name, names_[ref]));
    return text("{} {}[{}][8];\n", spell(kernel_[ref].type), name, steps_);
  }

  /// Gives total `index` the value of an expression: in its registers, or where it is stored.
  void set_total(RunLoop& loop, std::size_t index, const std::string& value) const {
    if (running_.empty()) return loop.add_store(totals_[index], value);
    loop.add(text("{}[step][element] = {};\n", running_[index], value));
  }

  std::string start_totals() {
    if (totals_.empty()) return {};
    std::string declarations;
    RunLoop loop(kernel_, names_);
    for (std::size_t index = 0; index < totals_.size(); ++index) {
      const Instruction& total = kernel_[totals_[index].value];
      if (!running_.empty())
        declarations += text("{} {}[{}][8];\n", spell(total.type), running_[index], steps_);
      set_total(loop, index, names_[total.operands[1]]);
    }
    return declarations + sweep(loop);
  }

  void accumulate_totals(RunLoop& loop) {
    for (std::size_t index = 0; index < totals_.size(); ++index) {
      const Instruction& total = kernel_[totals_[index].value];
      const std::string so_far =
          running_.empty() ? loop.reload(totals_[index]) : running_[index] + "[step][element]";
      set_total(loop, index,
                text("{}::of({}, {})", names_.combiner(static_cast<Op>(total.immediate)), so_far,
                     names_[total.operands[0]]));
    }
  }

  std::string finish_totals() {
    if (running_.empty()) return {};
    RunLoop loop(kernel_, names_);
    for (std::size_t index = 0; index < totals_.size(); ++index) {
      loop.add_store(totals_[index], running_[index] + "[step][element]");
    }
    return sweep(loop);
  }

  const Kernel& kernel_;
  Spelling& names_;
  Slots slots_;
  bool is_wide_;
  std::int64_t steps_;  ///< The runs that a thread takes of one block.
  std::vector<Pass> passes_;
  std::vector<Store> totals_;
  std::vector<std::string> running_;  ///< The totals' registers, if there is room for them.
  std::map<Ref, std::string> held_;
};

}  // namespace

std::string print_rows(const Kernel& kernel, Spelling& names, Slots slots) {
  return RowsText(kernel, names, std::move(slots)).print();
}

}  // namespace dropjit::jit::cuda
