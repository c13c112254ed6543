#include "jit/cpu/sweeps.hpp"

#include <algorithm>

namespace dropjit::jit::cpu {
namespace {

/// How many vectors one step of a pass should take. A processor looks only so far ahead, so a long
/// chain of instructions keeps it busy only if several such chains alternate.
int vectors_in_flight(const Kernel& kernel, const Pass& pass, int lanes) {
  std::vector<int> depth(kernel.instructions.size());
  int longest = 0;
  for (const Ref ref : pass.instructions) {
    if (kernel[ref].op == Op::philox) return 1;
    for (const Ref operand : kernel[ref].operands)
      depth[ref] = std::max(depth[ref], depth[operand] + 1);
    longest = std::max(longest, depth[ref]);
  }
  constexpr int long_chain = 12;
  constexpr std::size_t max_instructions = 400;  // Each takes time to compile.
  // A short row would spend as long on its loop as on its work.
  const bool is_short = kernel.tile && kernel.widest <= short_row;
  int vectors = longest >= long_chain || is_short ? 4 : 1;
  while (vectors > 1 && (vectors * pass.instructions.size() > max_instructions ||
                         (kernel.tile && std::int64_t{vectors} * lanes > kernel.widest))) {
    vectors /= 2;
  }
  return vectors;
}

std::vector<Pass> passes_that_fit(const Kernel& kernel, const HeldRows& held) {
  std::vector<Pass> holding = passes(kernel, Holding::results);
  return held.fit(holding) ? holding : passes(kernel, Holding::nothing);
}

}  // namespace

Sweeps::Sweeps(const Kernel& kernel, int lanes, int squad_rows, const Draws& draws,
               const Transposes& transposes)
    : kernel_(kernel),
      lanes_(lanes),
      in_squads_(squad_rows > 1),
      draws_(draws),
      transposes_(transposes),
      held_(kernel, squad_rows),
      passes_(passes_that_fit(kernel, held_)),
      finishing_(total_pass(kernel)),
      totals_(kernel),
      prefetches_(kernel, passes_, squad_rows) {}

std::string Sweeps::tag(std::size_t index) const {
  return passes_.size() > 1 || in_squads_ ? text(".pass{}", index + 1) : "";
}

std::vector<RowReduction> Sweeps::reductions(std::size_t index) const {
  std::vector<RowReduction> all;
  all.reserve(passes_[index].reductions.size());
  for (const Ref ref : passes_[index].reductions) all.emplace_back(kernel_, ref, lanes_);
  return all;
}

Range Sweeps::columns(const Block& block) const {
  return {block.name(kernel_.column_begin), block.name(kernel_.column_end)};
}

void Sweeps::allocate(Block& launch) const {
  totals_.allocate(launch);
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    for (const Ref ref : passes_[index].held) held_.allocate(launch, ref);
    for (const RowReduction& reduction : reductions(index)) {
      reduction.allocate(launch);
      if (in_squads_) reduction.allocate_squad(launch);
    }
  }
}

void Sweeps::start_totals(Block& tile) const {
  if (!kernel_.tile_is_accumulator) return totals_.clear(tile, lanes_);
  for_totals(tile, "clear", [&](Block& vector, const Cursor& cursor) {
    for (std::size_t index = 0; index < finishing_.stores.size(); ++index) {
      clear_in_place(vector, kernel_, finishing_.stores[index], text("%clear{}", index), cursor);
    }
  });
}

void Sweeps::finish_totals(Block& tile) const {
  if (kernel_.tile_is_accumulator || finishing_.stores.empty()) return;
  for_totals(tile, "total", [&](Block& vector, const Cursor& cursor) {
    print_pass(vector, finishing_, cursor, {});
  });
}

void Sweeps::for_totals(Block& tile, const std::string& name,
                        const std::function<void(Block&, const Cursor&)>& body) const {
  const auto [begin, end] = columns(tile);
  Block vector = tile.of_columns(lanes_, "." + name);
  const Cursor cursor{"%" + name, text("%{}.active", name)};
  vector.mask_lanes(cursor.active, cursor.column, end);
  body(vector, cursor);
  tile.append(loop(name, begin, end, lanes_, vector.text()));
}

void Sweeps::sweep(Block& row, std::size_t index) const {
  const std::vector<RowReduction> all = reductions(index);
  const auto one_block = [&](Block& block, const Range& range, const std::string& first) {
    for (const RowReduction& reduction : all) reduction.start_block(block);
    strips(block, index, range);
    for (const RowReduction& reduction : all) {
      if (in_squads_) {
        reduction.leave_lanes(block);
      } else {
        reduction.finish_block(block, first);
      }
    }
  };
  const Range whole = columns(row);
  if (all.empty() || kernel_.widest <= block_terms) return one_block(row, whole, {});

  const std::string name = "block" + tag(index);
  Block body = row.of_columns();
  body.bound("%" + name, block_terms, whole.end);
  one_block(body, {"%" + name, text("%{}.end", name)}, "%" + name);
  for (const RowReduction& reduction : all) reduction.start_row(row);
  row.append(loop(name, whole.begin, whole.end, block_terms, body.text()));
  for (const RowReduction& reduction : all) reduction.finish_row(row);
}

void Sweeps::strips(Block& block, std::size_t index, const Range& range) const {
  std::vector<Ref> draws = passes_[index].instructions;
  std::erase_if(draws,
                [&](Ref ref) { return kernel_[ref].op != Op::keep_run || draws_.is_grouped(ref); });
  if (draws.empty()) return vectors(block, index, range, column_granule);

  const std::string name = "strip" + tag(index);
  const Range strip{"%" + name, text("%{}.end", name)};
  Block body = block.of_columns();
  body.bound(strip.begin, draws_.strip_columns(draws), range.end);
  for (const Ref ref : draws) draws_.draw_strip(body, ref, strip.begin, strip.end);
  vectors(body, index, strip, draws_.strip_columns(draws));
  block.append(loop(name, range.begin, range.end, draws_.strip_columns(draws), body.text()));
}

/// Whole vectors, and then masked ones. Each range starts at a multiple of `granule`.
void Sweeps::vectors(Block& block, std::size_t index, const Range& range,
                     std::int64_t granule) const {
  const int lanes = lanes_ * vectors_in_flight(kernel_, passes_[index], lanes_);
  const std::string name = "column" + tag(index);
  const auto divides = [&](int count) { return granule % count == 0 && ends_on(kernel_, count); };
  std::string rest = range.end;
  if (!divides(lanes)) {
    rest = text("%{}.rest", name);
    block.line("{}.count = sub i64 {}, {}", rest, range.end, range.begin);
    block.line("{0}.whole = and i64 {0}.count, -{1}", rest, lanes);
    block.line("{0} = add i64 {1}, {0}.whole", rest, range.begin);
  }
  Block whole = block.of_columns(lanes, tag(index));
  prefetches_.print(whole, index, {"%" + name});
  if (index == 0) transposes_.prefetch(whole, {"%" + name});
  elements(whole, index, {"%" + name}, range.begin);
  block.append(loop(name, range.begin, rest, lanes, whole.text()));
  if (divides(lanes)) return;

  Block tail = block.of_columns(lanes_, tag(index) + ".tail");
  const Cursor cursor{text("%{}.tail", name), !divides(lanes_) ? "%active" + tail.tag() : ""};
  if (!divides(lanes_)) tail.mask_lanes(cursor.active, cursor.column, range.end);
  elements(tail, index, cursor, range.begin);
  block.append(loop(name + ".tail", rest, range.end, lanes_, tail.text()));
}

void Sweeps::elements(Block& block, std::size_t index, const Cursor& cursor,
                      const std::string& strip) const {
  const Pass& pass = passes_[index];
  for (const Ref ref : pass.recalled) held_.recall(block, ref, cursor);
  print_pass(block, pass, cursor, strip);
  for (const Ref ref : pass.held) held_.hold(block, ref, cursor);
  for (const RowReduction& reduction : reductions(index)) reduction.accumulate(block, cursor);
  if (index + 1 < passes_.size()) return;
  totals_.accumulate(block, cursor);
  for (std::size_t total = 0; kernel_.tile_is_accumulator && total < finishing_.stores.size();
       ++total) {
    accumulate_in_place(block, kernel_, finishing_.stores[total],
                        text("%total{}{}", total, block.tag()), cursor);
  }
}

void Sweeps::print_pass(Block& block, const Pass& pass, const Cursor& cursor,
                        const std::string& strip) const {
  for (const Ref ref : pass.instructions) {
    const Instruction& instruction = kernel_[ref];
    const auto* staged =
        instruction.op == Op::load
            ? transposes_.find(instruction.immediate, instruction.operands[0], false)
            : nullptr;
    if (staged != nullptr) {
      const std::string name = block.name(ref);
      load_lanes(block, name, instruction.type, transposes_.lanes_at(block, *staged, name, cursor),
                 {});
    } else if (instruction.op == Op::keep_run) {
      draws_.read(block, ref, cursor, strip);
    } else if (instruction.op == Op::total) {
      totals_.finish(block, ref, cursor);
    } else if (!is_only_an_address(kernel_, ref)) {
      print_instruction(block, kernel_, ref, cursor);
    }
  }
  print_stores(block, pass.stores, "store", cursor);
}

void Sweeps::print_stores(Block& block, const std::vector<Store>& stores, std::string_view label,
                          const Cursor& cursor) const {
  for (std::size_t index = 0; index < stores.size(); ++index) {
    const Store& store = stores[index];
    const std::string name = text("%{}{}{}", label, index, block.tag());
    if (const auto* staged = transposes_.find(store.buffer, store.offset, true)) {
      const std::string value = block.value(store.value);
      store_lanes(block, value, kernel_[store.value].type,
                  transposes_.lanes_at(block, *staged, name, cursor), {});
    } else {
      print_store(block, kernel_, store, name, cursor);
    }
  }
}

}  // namespace dropjit::jit::cpu
