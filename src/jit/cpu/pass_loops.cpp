#include "jit/cpu/pass_loops.hpp"

#include "jit/cpu/instructions.hpp"
#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

Features::Features(const Kernel& kernel, const Processor& processor)
    : nest(choose_loops(kernel, processor)),
      draws(kernel, processor, nest.group_rows),
      transposes(kernel, nest),
      totals(kernel, nest.lanes),
      held(kernel, nest.band_rows),
      prefetches(kernel, nest) {}

PassLoops::PassLoops(const Kernel& kernel, const Features& features, std::size_t index)
    : kernel_(kernel),
      features_(features),
      index_(index),
      pass_(features.nest.passes[index]),
      whole_lanes_(features.nest.lanes * vectors_in_flight(kernel, pass_, features.nest.lanes)) {
  const LoopNest& nest = features.nest;
  if (nest.passes.size() > 1 || nest.has_bands()) tag_ = text(".pass{}", index + 1);
  for (const Ref ref : pass_.reductions) reductions_.emplace_back(kernel, ref, nest);
}

void PassLoops::allocate(const Scope& launch) const {
  features_.held.allocate(launch, pass_);
  for (const RowReduction& reduction : reductions_) reduction.allocate(launch);
}

void PassLoops::finish_band(const Scope& band) const {
  for (const RowReduction& reduction : reductions_) reduction.finish_band(band);
}

void PassLoops::print(const Scope& row) const {
  const auto columns = [&] {
    if (!reductions_.empty() && kernel_.widest > block_terms) return print_blocks(row);
    print_block(row, {row.name(kernel_.column_begin), row.name(kernel_.column_end)},
                each_reduction(&RowReduction::finish_only_block, row));
  };
  row.print(
      "passes.ll#pass",
      {{"number", index_ + 1}, {"count", features_.nest.passes.size()}, {"columns", columns}});
}

void PassLoops::print_blocks(const Scope& row) const {
  const std::string block = "%block" + tag_;
  const Lines finish_block = each_reduction(&RowReduction::finish_block, row, block);
  row.print("passes.ll#blocks",
            {{"block", block},
             {"block_terms", block_terms},
             {"start_row", each_reduction(&RowReduction::start_row, row)},
             {"one_block", [&] { print_block(row, {block, block + ".end"}, finish_block); }},
             {"finish_row", each_reduction(&RowReduction::finish_row, row)}});
}

void PassLoops::print_block(const Scope& row, const Range& columns, const Lines& finish) const {
  row.print("passes.ll#block",
            {{"start_reductions", each_reduction(&RowReduction::start_block, row)},
             {"columns", [&] { print_strips(row, columns); }},
             {"finish_reductions", finish}});
}

void PassLoops::print_strips(const Scope& row, const Range& columns) const {
  std::vector<Ref> draws = pass_.instructions;
  std::erase_if(draws, [&](Ref ref) { return !features_.draws.is_for_strip(ref); });
  if (draws.empty()) return print_vectors(row, columns, column_granule);

  const std::string strip = "%strip" + tag_;
  const std::int64_t width = features_.draws.strip_columns(draws);
  row.print("passes.ll#strips",
            {{"strip", strip},
             {"begin", columns.begin},
             {"end", columns.end},
             {"strip_columns", width},
             {"draw_masks", [&] { features_.draws.draw_strip(row, draws, strip); }},
             {"vectors", [&] { print_vectors(row, {strip, strip + ".end"}, width); }}});
}

void PassLoops::print_vectors(const Scope& row, const Range& columns, std::int64_t granule) const {
  const auto fills = [&](int lanes) { return granule % lanes == 0 && ends_on(kernel_, lanes); };
  if (fills(whole_lanes_)) return print_whole_vectors(row, columns);

  const int lanes = features_.nest.lanes;
  const std::string tag = tag_ + ".ragged";
  const Cursor cursor{"%column" + tag, fills(lanes) ? "" : "%active" + tag};
  const std::string rest = text("%column{}.rest", tag_);
  Scope vector = row.of_columns(lanes, tag, cursor);
  const auto active_lanes = [&] {
    if (fills(lanes)) return;
    vector.print("vectors.ll#active_lanes",
                 {{"name", cursor.active}, {"first", cursor.column}, {"end", columns.end}});
  };
  vector.print("passes.ll#with_ragged_end",
               {{"begin", columns.begin},
                {"rest", rest},
                {"end", columns.end},
                {"whole_lanes", whole_lanes_},
                {"whole_vectors", [&] { print_whole_vectors(row, {columns.begin, rest}); }},
                {"active_lanes", active_lanes},
                {"elements", [&] { print_elements(vector, columns.begin); }}});
}

void PassLoops::print_whole_vectors(const Scope& row, const Range& columns) const {
  Scope vector = row.of_columns(whole_lanes_, tag_, {"%column" + tag_});
  const auto prefetches = [&] {
    features_.prefetches.print(vector, index_);
    if (index_ == 0) features_.transposes.prefetch(vector);
  };
  vector.print("passes.ll#whole_vectors",
               {{"begin", columns.begin},
                {"end", columns.end},
                {"prefetches", prefetches},
                {"elements", [&] { print_elements(vector, columns.begin); }}});
}

void PassLoops::print_elements(Scope& vector, const std::string& strip) const {
  const auto totals = [&] {
    if (index_ + 1 == features_.nest.passes.size()) features_.totals.accumulate(vector);
  };
  vector.print("passes.ll#elements",
               {{"recall", [&] { features_.held.recall(vector, pass_); }},
                {"work", [&] { print_work(vector, features_, pass_, strip); }},
                {"hold", [&] { features_.held.hold(vector, pass_); }},
                {"reductions", each_reduction(&RowReduction::accumulate, vector)},
                {"totals", totals}});
}

void print_work(Scope& vector, const Features& features, const Pass& pass,
                const std::string& strip) {
  const Transposes& transposes = features.transposes;
  for (const Ref ref : pass.instructions) {
    const Instruction& instruction = vector.kernel()[ref];
    const Transposes::Copy* copy =
        instruction.op == Op::load
            ? transposes.find(instruction.immediate, instruction.operands[0], false)
            : nullptr;
    if (copy != nullptr) {
      transposes.load(vector, *copy, vector.name(ref));
    } else if (instruction.op == Op::keep_run) {
      features.draws.read(vector, ref, strip);
    } else if (instruction.op == Op::total) {
      features.totals.finish_one(vector, ref);
    } else if (!is_only_an_address(vector.kernel(), ref)) {
      print_instruction(vector, ref);
    }
  }
  for (std::size_t index = 0; index < pass.stores.size(); ++index) {
    const Store& store = pass.stores[index];
    const std::string name = text("%store{}{}", index, vector.tag());
    if (const Transposes::Copy* copy = transposes.find(store.buffer, store.offset, true)) {
      transposes.store(vector, *copy, name, vector.value(store.value));
    } else {
      print_store(vector, name, store, vector.value(store.value));
    }
  }
}

}  // namespace dropjit::jit::cpu
