#include "jit/emit/passes.hpp"

#include <algorithm>

namespace dropjit::jit {
namespace {

/// How often a store writes.
Rate rate_of(const Kernel& kernel, const Store& store) {
  if (kernel[store.value].rate == Rate::total) return Rate::total;
  return store.packed || kernel[store.offset].op == Op::ramp ? Rate::element : Rate::row;
}

std::vector<Store> stores_at(const Kernel& kernel, Rate rate) {
  std::vector<Store> stores = kernel.stores;
  std::erase_if(stores, [&](const Store& store) { return rate_of(kernel, store) != rate; });
  return stores;
}

std::vector<Ref> operands_of(const std::vector<Store>& stores) {
  std::vector<Ref> refs;
  for (const Store& store : stores) refs.insert(refs.end(), {store.offset, store.value});
  return refs;
}

class Passes {
 public:
  Passes(const Kernel& kernel, Holding holding)
      : kernel_(kernel),
        holding_(holding),
        first_pass_(kernel.instructions.size()),
        held_(kernel.instructions.size()) {}

  std::vector<Pass> run() {
    const std::vector<Store> stores = stores_at(kernel_, Rate::element);
    std::vector<Ref> last = operands_of(stores);
    for (const Ref total : all_of(kernel_, Op::total)) last.push_back(kernel_[total].operands[0]);

    passes_.resize(1);
    const auto reach = [&](std::size_t count) { passes_.resize(std::max(passes_.size(), count)); };
    for (const Ref ref : last) reach(kernel_[ref].pass + 1);
    for (const Ref reduction : all_of(kernel_, Op::reduce)) {
      reach(kernel_[reduction].pass);
      passes_[kernel_[reduction].pass - 1].reductions.push_back(reduction);
    }
    passes_.back().stores = stores;
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      std::vector<Ref> roots = index + 1 == passes_.size() ? last : std::vector<Ref>{};
      for (const Ref ref : passes_[index].reductions) roots.push_back(kernel_[ref].operands[0]);
      gather(index, roots);
    }
    return std::move(passes_);
  }

 private:
  void gather(std::size_t index, const std::vector<Ref>& roots) {
    Pass& pass = passes_[index];
    needed_.assign(kernel_.instructions.size(), false);
    for (const Ref root : roots) needed_[root] = true;
    for (Ref ref = needed_.size(); ref-- > 0;) {
      if (!needed_[ref] || kernel_[ref].rate < Rate::element) continue;
      if (first_pass_[ref] && is_worth_holding(ref)) {
        if (!held_[ref]) passes_[*first_pass_[ref]].held.push_back(ref);
        held_[ref] = true;
        pass.recalled.push_back(ref);
        continue;
      }
      if (!first_pass_[ref]) first_pass_[ref] = index;
      pass.instructions.push_back(ref);
      for (const Ref operand : kernel_[ref].operands) needed_[operand] = true;
    }
    std::ranges::reverse(pass.instructions);
  }

  bool is_worth_holding(Ref ref) const {
    if (holding_ == Holding::nothing || kernel_[ref].type == Scalar::pair) return false;
    int budget = 3;  // In instructions: about the cost of holding a value in memory or a register.
    return held_[ref] || !is_cheap(ref, budget);
  }

  /// Whether `ref` can be recomputed within `budget` instructions, which are deducted from it.
  bool is_cheap(Ref ref, int& budget) const {
    const Instruction& instruction = kernel_[ref];
    if (instruction.op == Op::ramp) return true;
    if (--budget < 0) return false;
    switch (instruction.op) {
      case Op::load: {
        const std::optional<Ref> start = run_start(kernel_, instruction.operands[0]);
        return start && (holding_ == Holding::results || kernel_[*start].rate < Rate::row);
      }
      case Op::add:
      case Op::subtract:
      case Op::multiply:
      case Op::select:
        // A mask counts as free: held as bits, it takes less room than the values that it selects.
        return std::ranges::all_of(instruction.operands, [&](Ref operand) {
          return kernel_[operand].rate < Rate::element || held_[operand] || needed_[operand] ||
                 kernel_[operand].type == Scalar::boolean || is_cheap(operand, budget);
        });
      default: return false;
    }
  }

  const Kernel& kernel_;
  Holding holding_;
  /// For each instruction, the first pass that computes it.
  std::vector<std::optional<std::size_t>> first_pass_;
  std::vector<bool> held_;
  std::vector<bool> needed_;  ///< Whether the pass that is being gathered needs each instruction.
  std::vector<Pass> passes_;
};

}  // namespace

std::vector<Pass> passes(const Kernel& kernel, Holding holding) {
  return Passes(kernel, holding).run();
}

Pass total_pass(const Kernel& kernel) {
  Pass pass{.stores = stores_at(kernel, Rate::total)};
  pass.instructions = slice(kernel, operands_of(pass.stores));
  std::erase_if(pass.instructions, [&](Ref ref) { return kernel[ref].rate < Rate::element; });
  return pass;
}

std::vector<Store> row_stores(const Kernel& kernel) { return stores_at(kernel, Rate::row); }

}  // namespace dropjit::jit
