// A kernel's loops, from the outside in: tiles, groups of rows, rows, and for each pass over a row
// its blocks of terms, strips of mask and vectors. Those that a kernel has no use for are left out.

#include "jit/cpu/printer.hpp"

#include <algorithm>

#include "jit/cpu/draws.hpp"
#include "jit/cpu/held.hpp"
#include "jit/cpu/prefetches.hpp"
#include "jit/cpu/reductions.hpp"
#include "jit/cpu/transposes.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The columns or rows from one scalar to another.
struct Range {
  std::string begin;
  std::string end;
};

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
  int vectors = longest < long_chain ? 1 : 4;
  while (vectors > 1 && (vectors * pass.instructions.size() > max_instructions ||
                         (kernel.tile && std::int64_t{vectors} * lanes > kernel.widest))) {
    vectors /= 2;
  }
  return vectors;
}

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        lanes_(target.lanes),
        group_rows_(kernel.tile && kernel.tile->rows >= target.counters ? target.counters : lanes_),
        helpers_(target),
        passes_(passes_within_stack(kernel)),
        finishing_(total_pass(kernel)),
        draws_(kernel, target, group_rows_),
        totals_(kernel),
        transposes_(kernel, target, group_rows_),
        prefetches_(kernel, passes_),
        needed_by_rows_(needed_by_rows()) {}

  std::string run() {
    Block launch = scalars();
    draws_.allocate(launch);
    totals_.allocate(launch);
    transposes_.allocate(launch);
    for (const Pass& pass : passes_) {
      for (const Ref ref : pass.held) allocate_held(launch, kernel_, ref);
      for (const RowReduction& reduction : reductions_of(pass)) reduction.allocate(launch);
    }
    for (const Buffer& buffer : kernel_.buffers) {
      read_word(launch, "%" + buffer.name, "ptr", buffer.word);
    }
    print_rate(launch, Rate::launch);

    std::string comment;
    for (const std::string& line : kernel_.comment) comment += "; " + line + "\n";
    Slots slots = {{"comment", comment},
                   {"launch", launch.text()},
                   {"tiles", loop("tile", "%first_tile", "%last_tile", 1, tile())}};
    slots["helpers"] = helpers_.definitions();
    return fill("llvm/kernel.ll", slots);
  }

 private:
  Block scalars() { return {kernel_, helpers_}; }
  Range columns() {
    return {scalars().name(kernel_.column_begin), scalars().name(kernel_.column_end)};
  }

  /// All but what only a group's draws use, such as the keys of members that are rows.
  std::vector<bool> needed_by_rows() const {
    std::vector<bool> needed(kernel_.instructions.size());
    for (const Store& store : kernel_.stores) needed[store.offset] = needed[store.value] = true;
    for (Ref ref = needed.size(); ref-- > 0;) {
      if (!needed[ref] || (kernel_[ref].op == Op::keep_run && draws_.is_grouped(ref))) continue;
      for (const Ref operand : kernel_[ref].operands) needed[operand] = true;
    }
    return needed;
  }

  /// Whether totals accumulate where they are stored.
  bool is_lane() const { return kernel_.reduced == Reduced::columns && !finishing_.stores.empty(); }

  std::vector<RowReduction> reductions_of(const Pass& pass) const {
    std::vector<RowReduction> reductions;
    reductions.reserve(pass.reductions.size());
    for (const Ref ref : pass.reductions) reductions.emplace_back(kernel_, ref, lanes_);
    return reductions;
  }

  std::string tile() {
    Block block = scalars();
    print_rate(block, Rate::tile);
    totals_.clear(block, lanes_);
    if (is_lane()) {
      for_totals(block, "clear", [&](Block& vector, const Cursor& cursor) {
        for (std::size_t index = 0; index < finishing_.stores.size(); ++index) {
          clear_in_place(vector, kernel_, finishing_.stores[index], text("%clear{}", index),
                         cursor);
        }
      });
    }
    block.append(groups({block.name(kernel_.row_begin), block.name(kernel_.row_end)}));
    if (kernel_.reduced == Reduced::rows) {
      for_totals(block, "total", [&](Block& vector, const Cursor& cursor) {
        print_pass(vector, finishing_, cursor, {});
      });
    }
    return block.text();
  }

  template <class Body>
  void for_totals(Block& block, const std::string& name, Body body) {
    Block vector(kernel_, helpers_, lanes_, "." + name);
    const Cursor cursor{"%" + name, text("%{}.active", name)};
    vector.mask_lanes(cursor.active, cursor.column, columns().end);
    body(vector, cursor);
    block.append(loop(name, columns().begin, columns().end, lanes_, vector.text()));
  }

  /// Some work is done for a group of rows at once, with a lane for each.
  std::string groups(const Range& rows) {
    std::vector<Ref> draws = all_of(kernel_, Op::keep_run);
    std::erase_if(draws, [&](Ref ref) { return !draws_.is_grouped(ref); });
    if (draws.empty() && transposes_.all().empty())
      return loop("row", rows.begin, rows.end, 1, row(false));

    Block group(kernel_, helpers_, 1, ".first", Rate::row);
    bound(group, "%group", group_rows_, rows.end);
    if (!transposes_.all().empty()) group.line("%row.first = add i64 %group, 0");
    std::vector<Ref> starts;
    for (const auto& staged : transposes_.all())
      starts.push_back(kernel_[staged.offset].operands[0]);
    print_row_values(group, starts);
    for (const auto& staged : transposes_.all()) {
      if (!staged.is_store) transposes_.copy(group, staged);
    }
    if (!draws.empty()) group.append(draw_group(draws));
    group.append(loop("row", "%group", "%group.end", 1, row(true)));
    for (const auto& staged : transposes_.all()) {
      if (staged.is_store) transposes_.copy(group, staged);
    }
    return loop("group", rows.begin, rows.end, group_rows_, group.text());
  }

  std::string draw_group(const std::vector<Ref>& draws) {
    Block block(kernel_, helpers_, group_rows_, ".group", Rate::row);
    const std::string type = type_name(Scalar::i64, group_rows_);
    // Lanes past the group's end repeat its last row, whose key is sure to exist.
    block.line("%group.last = sub i64 %group.end, 1");
    block.splat("%group.lasts", Scalar::i64, "%group.last");
    block.splat("%group.firsts", Scalar::i64, "%group");
    block.line("%group.rows = add {} %group.firsts, {}", type,
               counting_vector(Scalar::i64, group_rows_));
    block.line("%row.group = call {0} @llvm.smin.v{1}i64({0} %group.rows, {0} %group.lasts)", type,
               group_rows_);
    print_row_values(block, draws);
    for (const Ref ref : draws) draws_.draw_group(block, ref);
    return block.text();
  }

  std::string row(bool in_group) {
    Block block = scalars();
    if (in_group) block.line("%row.in_group = sub i64 %row, %group");
    if (prefetches_.rows_ahead() > 0) {
      Block ahead(kernel_, helpers_, 1, ".ahead", Rate::row);
      ahead.line("%row.ahead = add i64 %row, {}", prefetches_.rows_ahead());
      print_row_values(ahead, prefetches_.starts());
      block.append(ahead.text());
    }
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      print_rate(block, Rate::row, index);
      blocks(block, index);
    }
    print_rate(block, Rate::row, passes_.size());
    print_stores(block, row_stores(kernel_), "row_store", {});
    return block.text();
  }

  std::string tag(std::size_t index) const {
    return passes_.size() > 1 ? text(".pass{}", index + 1) : "";
  }

  /// Defines `<counter>.end`, where one step of a loop ends.
  static void bound(Block& block, const std::string& counter, std::int64_t step,
                    const std::string& end) {
    block.line("{0}.limit = add i64 {0}, {1}", counter, step);
    block.line("{0}.end = call i64 @llvm.smin.i64(i64 {0}.limit, i64 {1})", counter, end);
  }

  void blocks(Block& row, std::size_t index) {
    const std::vector<RowReduction> reductions = reductions_of(passes_[index]);
    const auto one_block = [&](Block& block, const Range& range, const std::string& first) {
      for (const RowReduction& reduction : reductions) reduction.start_block(block);
      strips(block, index, range);
      for (const RowReduction& reduction : reductions) reduction.finish_block(block, first);
    };
    if (reductions.empty() || kernel_.widest <= block_terms) return one_block(row, columns(), {});

    const std::string name = "block" + tag(index);
    Block body = scalars();
    bound(body, "%" + name, block_terms, columns().end);
    one_block(body, {"%" + name, text("%{}.end", name)}, "%" + name);
    for (const RowReduction& reduction : reductions) reduction.start_row(row);
    row.append(loop(name, columns().begin, columns().end, block_terms, body.text()));
    for (const RowReduction& reduction : reductions) reduction.finish_row(row);
  }

  void strips(Block& block, std::size_t index, const Range& range) {
    std::vector<Ref> draws = passes_[index].instructions;
    std::erase_if(
        draws, [&](Ref ref) { return kernel_[ref].op != Op::keep_run || draws_.is_grouped(ref); });
    if (draws.empty()) return vectors(block, index, range, column_granule);

    const std::string name = "strip" + tag(index);
    const Range strip{"%" + name, text("%{}.end", name)};
    Block body = scalars();
    bound(body, strip.begin, draws_.strip_columns(draws), range.end);
    for (const Ref ref : draws) draws_.draw_strip(body, ref, strip.begin, strip.end);
    vectors(body, index, strip, draws_.strip_columns(draws));
    block.append(loop(name, range.begin, range.end, draws_.strip_columns(draws), body.text()));
  }

  /// Whole vectors, and then masked ones. Each range starts at a multiple of `granule`.
  void vectors(Block& block, std::size_t index, const Range& range, std::int64_t granule) {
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
    Block whole(kernel_, helpers_, lanes, tag(index));
    prefetches_.print(whole, index, {"%" + name});
    if (index == 0) transposes_.prefetch(whole, {"%" + name});
    elements(whole, index, {"%" + name}, range.begin);
    block.append(loop(name, range.begin, rest, lanes, whole.text()));
    if (divides(lanes)) return;

    Block tail(kernel_, helpers_, lanes_, tag(index) + ".tail");
    const Cursor cursor{text("%{}.tail", name), !divides(lanes_) ? "%active" + tail.tag() : ""};
    if (!divides(lanes_)) tail.mask_lanes(cursor.active, cursor.column, range.end);
    elements(tail, index, cursor, range.begin);
    block.append(loop(name + ".tail", rest, range.end, lanes_, tail.text()));
  }

  void elements(Block& block, std::size_t index, const Cursor& cursor, const std::string& strip) {
    const Pass& pass = passes_[index];
    for (const Ref ref : pass.recalled) recall(block, kernel_, ref, cursor);
    print_pass(block, pass, cursor, strip);
    for (const Ref ref : pass.held) hold(block, kernel_, ref, cursor);
    for (const RowReduction& reduction : reductions_of(pass)) reduction.accumulate(block, cursor);
    if (index + 1 < passes_.size()) return;
    totals_.accumulate(block, cursor);
    for (std::size_t total = 0; is_lane() && total < finishing_.stores.size(); ++total) {
      accumulate_in_place(block, kernel_, finishing_.stores[total],
                          text("%total{}{}", total, block.tag()), cursor);
    }
  }

  void print_pass(Block& block, const Pass& pass, const Cursor& cursor, const std::string& strip) {
    for (const Ref ref : pass.instructions) {
      const Instruction& instruction = kernel_[ref];
      const auto* staged =
          instruction.op == Op::load
              ? transposes_.find(instruction.immediate, instruction.operands[0], false)
              : nullptr;
      if (staged != nullptr) {
        const std::string name = block.name(ref);
        load_lanes(block, name, instruction.type,
                   transposes_.lanes_at(block, *staged, name, cursor), {});
      } else if (instruction.op == Op::keep_run) {
        draws_.read(block, ref, cursor, strip);
      } else if (instruction.op == Op::total) {
        totals_.finish(block, ref, cursor);
      } else if (!is_only_an_address(kernel_, ref)) {
        print(block, ref, cursor);
      }
    }
    print_stores(block, pass.stores, "store", cursor);
  }

  void print_stores(Block& block, const std::vector<Store>& stores, std::string_view label,
                    const Cursor& cursor) {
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

  /// What `roots` need of row rate, in a block that has a row of its own.
  void print_row_values(Block& block, const std::vector<Ref>& roots) {
    for (const Ref ref : slice(kernel_, roots)) {
      if (kernel_[ref].rate == Rate::row) print(block, ref, {});
    }
  }

  void print_rate(Block& block, Rate rate, std::size_t pass = 0) {
    for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
      if (kernel_[ref].rate != rate || kernel_[ref].pass != pass) continue;
      if (rate != Rate::row || needed_by_rows_[ref]) print(block, ref, {});
    }
  }

  void print(Block& block, Ref ref, const Cursor& cursor) {
    const Instruction& instruction = kernel_[ref];
    switch (instruction.op) {
      case Op::constant:
      case Op::tile:
      case Op::row:
      case Op::reduce: break;
      case Op::word:
        read_word(block, block.name(ref), type_name(instruction.type), instruction.immediate);
        break;
      case Op::load:
      case Op::load_bits: print_load(block, kernel_, ref, cursor); break;
      default: block.compute(ref, cursor.column);
    }
  }

  static void read_word(Block& block, const std::string& name, const std::string& type,
                        std::size_t word) {
    block.line("{}.word = getelementptr i64, ptr %words, i64 {}", name, word);
    block.line("{0} = load {1}, ptr {0}.word", name, type);
  }

  const Kernel& kernel_;
  int lanes_;
  int group_rows_;
  Helpers helpers_;
  std::vector<Pass> passes_;
  Pass finishing_;
  Draws draws_;
  Totals totals_;
  Transposes transposes_;
  Prefetches prefetches_;
  std::vector<bool> needed_by_rows_;
};

}  // namespace

Tile LlvmPrinter::tile(const Space& space) const {
  // Large enough to hide what a tile costs, and small enough to share out evenly.
  const std::int64_t tile_elements = space.transposed > 0 ? 32768 : 16384;
  std::int64_t columns = tile_elements;
  if (space.reduced == Reduced::rows) columns = total_columns(space.totals);
  if (space.transposed > 0) columns = std::min(columns, staged_columns(space, target_));
  if (space.reduced == Reduced::columns) columns = space.whole_rows ? space.columns : block_terms;
  columns = std::min(columns, space.columns);
  const std::int64_t rows = std::max<std::int64_t>(tile_elements / columns, 1);
  return {rows > target_.counters ? rows - rows % target_.counters : rows, columns};
}

VirtualLanes LlvmPrinter::lanes() const { return {.count = virtual_lanes}; }

std::string LlvmPrinter::print(const Kernel& kernel) const {
  return KernelPrinter(kernel, target_).run();
}

}  // namespace dropjit::jit::cpu
