#include "jit/cpu/pass_loops.hpp"

#include "jit/cpu/instructions.hpp"
#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

Printers::Printers(const Kernel& kernel, const Processor& processor)
    : nest(choose_loops(kernel, processor)),
      draws(kernel, processor, nest.group_rows),
      transposes(kernel, nest),
      totals(kernel, nest.lanes),
      held(kernel, nest.band_rows),
      streaming(kernel, nest, processor),
      prefetches(kernel, nest, streaming) {}

PassLoops::PassLoops(const Kernel& kernel, const Printers& printers, std::size_t index)
    : kernel_(kernel), printers_(printers), index_(index), pass_(printers.nest.passes[index]) {
  const LoopNest& nest = printers.nest;
  if (nest.passes.size() > 1 || nest.has_bands()) tag_ = text(".pass{}", index + 1);
  strip_ = "%strip" + tag_;
  for (const Ref ref : pass_.reductions) reductions_.emplace_back(kernel, ref, nest);
}

void PassLoops::allocate(const Scope& launch, Room& room) const {
  printers_.held.allocate(launch, room, pass_);
  for (const RowReduction& reduction : reductions_) reduction.allocate(launch);
}

void PassLoops::finish_band(const Scope& band) const {
  for (const RowReduction& reduction : reductions_) reduction.finish_band(band);
}

void PassLoops::print(const Scope& row) const {
  const bool has_blocks = !reductions_.empty() && kernel_.widest > block_terms;
  const std::string block = "%block" + tag_;

  std::vector<Ref> draws = pass_.instructions;
  std::erase_if(draws, [&](Ref ref) { return !printers_.draws.is_for_strip(ref); });

  // Whether every loop over vectors is known to cover a multiple of `columns` columns.
  const auto is_multiple = [&](int columns) { return ends_on(kernel_, columns); };
  const int lanes = printers_.nest.lanes;
  Scope whole =
      row.of_columns(lanes * vectors_in_flight(kernel_, pass_, lanes), tag_, {"%column" + tag_});
  const std::string tag = tag_ + ".ragged";
  Scope ragged =
      row.of_columns(lanes, tag, {"%column" + tag, is_multiple(lanes) ? "" : "%active" + tag});
  const char* vectors =
      is_multiple(whole.lanes()) ? "passes.ll#whole_vectors" : "passes.ll#with_ragged_end";
  const bool is_one_strip = kernel_.widest > 0 && kernel_.widest <= strip_columns;
  const char* strips = is_one_strip ? "passes.ll#one_strip" : "passes.ll#strips";
  const auto forget_draws = [&] {
    if (!draws.empty()) printers_.draws.forget(row, Rate::row);
  };
  const auto prefetches = [&] {
    printers_.prefetches.print(whole, index_);
    if (index_ == 0) printers_.transposes.prefetch(whole);
  };

  // Printed in the ragged end's scope, so ${column}, ${lanes} and ${active} describe that loop.
  ragged.print(
      "passes.ll#pass",
      {{"number", index_ + 1},
       {"count", printers_.nest.passes.size()},
       {"whole_row", has_blocks ? "passes.ll#blocks" : "passes.ll#block"},

       {"block", block},
       {"block_terms", block_terms},
       {"start_row", each_reduction(&RowReduction::start_row, row)},
       {"finish_row", each_reduction(&RowReduction::finish_row, row)},
       {"start_block", each_reduction(&RowReduction::start_block, row)},
       {"finish_block", has_blocks ? each_reduction(&RowReduction::finish_block, row, block)
                                   : each_reduction(&RowReduction::finish_only_block, row)},
       {"whole_block", draws.empty() ? vectors : strips},

       {"forget_draws", forget_draws},
       {"strip", strip_},
       {"strip_columns", strip_columns},
       {"draws", [&] { printers_.draws.draw_strip(row, draws, strip_); }},
       {"vectors", vectors},

       {"whole_column", whole.cursor().column},
       {"whole_lanes", whole.lanes()},
       {"prefetches", prefetches},
       {"whole_elements", [&] { print_elements(whole); }},
       {"ragged_end",
        is_multiple(lanes) ? "passes.ll#full_registers" : "passes.ll#masked_registers"},
       {"ragged_prefetches", [&] { printers_.prefetches.print(ragged, index_); }},
       {"ragged_elements", [&] { print_elements(ragged); }}});
}

void PassLoops::print_elements(Scope& vector) const {
  const auto totals = [&] {
    if (index_ + 1 == printers_.nest.passes.size()) printers_.totals.accumulate(vector);
  };
  vector.print("passes.ll#elements",
               {{"recall", [&] { printers_.held.recall(vector, pass_); }},
                {"work", [&] { print_work(vector, printers_, pass_, strip_); }},
                {"hold", [&] { printers_.held.hold(vector, pass_); }},
                {"reductions", each_reduction(&RowReduction::accumulate, vector)},
                {"totals", totals}});
}

void print_work(Scope& vector, const Printers& printers, const Pass& pass,
                const std::string& strip) {
  const Transposes& transposes = printers.transposes;
  for (const Ref ref : pass.instructions) {
    const Instruction& instruction = vector.kernel()[ref];
    const Transposes::Copy* copy =
        instruction.op == Op::load
            ? transposes.find(instruction.immediate, instruction.operands[0], false)
            : nullptr;
    if (copy != nullptr) {
      transposes.load(vector, *copy, vector.name(ref));
    } else if (is_draw(instruction.op)) {
      printers.draws.read(vector, ref, strip);
    } else if (instruction.op == Op::total) {
      printers.totals.finish_one(vector, ref);
    } else if (!is_only_an_address(vector.kernel(), ref)) {
      print_instruction(vector, ref);
    }
  }
  for (std::size_t index = 0; index < pass.stores.size(); ++index) {
    const Store& store = pass.stores[index];
    const std::string name = text("%store{}{}", index, vector.tag());
    if (const Transposes::Copy* copy = transposes.find(store.buffer, store.offset, true)) {
      transposes.store(vector, *copy, name, vector.value(store.value));
    } else if (printers.streaming.covers(store.buffer)) {
      printers.streaming.store(vector, name, store);
    } else {
      print_store(vector, name, store, vector.value(store.value));
    }
  }
}

}  // namespace dropjit::jit::cpu
