#include "jit/cpu/printer.hpp"

#include <algorithm>
#include <bit>

#include "jit/cpu/draws.hpp"
#include "jit/cpu/sums.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        lanes_(target.lanes),
        helpers_(target),
        draws_(kernel, target),
        sums_(kernel) {}

  std::string run() {
    Block launch(kernel_, helpers_);
    Block tile(kernel_, helpers_);
    Block row(kernel_, helpers_);
    Block strip(kernel_, helpers_);
    draws_.allocate(launch);
    sums_.allocate(launch);
    for (const Buffer& buffer : kernel_.buffers)
      read_word(launch, "%" + buffer.name, "ptr", buffer.word);
    print_scalars(launch, Rate::launch);
    print_scalars(tile, Rate::tile);
    print_scalars(row, Rate::row);
    sums_.clear(kernel_.sum_axis == SumAxis::rows ? tile : row);
    draws_.draw(strip, helpers_);

    std::string comment;
    for (const std::string& line : kernel_.comment) comment += "; " + line + "\n";
    const bool has_tail = (1 << std::min(kernel_[kernel_.column_end].zero_bits, 6)) < lanes_;
    Slots slots = {
        {"comment", comment},
        {"launch", launch.text()},
        {"tile", tile.text()},
        {"row", row.text()},
        {"strip", strip.text()},
        {"strip_columns", text("{}", draws_.strip_columns())},
        {"lanes", text("{}", lanes_)},
        {"row_begin", tile.name(kernel_.row_begin)},
        {"row_end", tile.name(kernel_.row_end)},
        {"column_begin", tile.name(kernel_.column_begin)},
        {"column_end", tile.name(kernel_.column_end)},
        {"element", elements(false)},
    };
    slots["tail"] = has_tail ? fill("llvm/tail.ll", {{"element", elements(true)}}) : "";
    slots["row_totals"] = kernel_.sum_axis == SumAxis::columns ? totals(1) : "";
    slots["totals"] = kernel_.sum_axis == SumAxis::rows ? totals(lanes_) : "";
    slots["column_totals"] = slots["totals"].empty() ? "" : fill("llvm/column_totals.ll", slots);
    slots["helpers"] = helpers_.definitions();
    return fill("llvm/kernel.ll", slots);
  }

 private:
  static void read_word(Block& block, const std::string& name, const std::string& type,
                        std::size_t word) {
    block.line("{}.word = getelementptr i64, ptr %words, i64 {}", name, word);
    block.line("{0} = load {1}, ptr {0}.word", name, type);
  }

  void print(Block& block, Ref ref, const Cursor& cursor) {
    const Instruction& instruction = kernel_[ref];
    switch (instruction.op) {
      case Op::constant:
      case Op::tile:
      case Op::row: break;
      case Op::word:
        read_word(block, block.name(ref), type_name(instruction.type), instruction.immediate);
        break;
      case Op::load:
      case Op::load_bits: print_load(block, kernel_, ref, cursor); break;
      case Op::keep_run: draws_.read(block, ref, cursor); break;
      case Op::sum: sums_.finish(block, ref, cursor); break;
      default:
        if (!is_only_an_address(kernel_, ref)) block.compute(ref, cursor.column);
    }
  }

  void print_scalars(Block& block, Rate rate) {
    for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
      if (kernel_[ref].rate == rate) print(block, ref, {});
    }
  }

  void print_stage(Block& block, const Stage& stage, const Cursor& cursor) {
    for (const Ref ref : stage.instructions) print(block, ref, cursor);
    for (std::size_t index = 0; index < stage.stores.size(); ++index) {
      print_store(block, kernel_, stage.stores[index], text("%store{}{}", index, block.tag()),
                  cursor);
    }
  }

  /// A cursor at `column`, whose lanes are active up to `end`.
  Cursor mask_lanes(Block& block, const std::string& column, const std::string& end) const {
    const std::string active = "%active" + block.tag();
    block.line("{}.left = sub i64 {}, {}", active, end, column);
    block.line("{0}.count = trunc i64 {0}.left to i32", active);
    block.splat(active + ".counts", Scalar::i32, active + ".count");
    block.line("{0} = icmp sgt {1} {0}.counts, {2}", active, type_name(Scalar::i32, lanes_),
               counting_vector(Scalar::i32, lanes_));
    return {column, active};
  }

  std::string elements(bool is_tail) {
    Block block(kernel_, helpers_, lanes_, is_tail ? ".tail" : "");
    const Cursor cursor =
        is_tail ? mask_lanes(block, "%column", "%strip_end") : Cursor{"%column", "", true};
    print_stage(block, element_stage(kernel_), cursor);
    sums_.accumulate(block, cursor);
    return block.text();
  }

  std::string totals(int lanes) {
    Block block(kernel_, helpers_, lanes, ".total");
    const Cursor cursor =
        lanes == 1 ? Cursor{} : mask_lanes(block, "%total_column", block.name(kernel_.column_end));
    print_stage(block, total_stage(kernel_), cursor);
    return block.text();
  }

  const Kernel& kernel_;
  int lanes_;
  Helpers helpers_;
  Draws draws_;
  Sums sums_;
};

}  // namespace

Tile LlvmPrinter::tile(const Space& space) const {
  // Large enough to hide what a tile costs, and small enough to share out evenly.
  constexpr std::int64_t tile_elements = 16384;
  std::int64_t columns = tile_elements;
  if (space.sum_axis == SumAxis::columns) columns = sum_block;
  if (space.sum_axis == SumAxis::rows) columns = summed_tile_columns(space.sums);
  // The cache lines that one row gathers from must still be there for the next row.
  if (space.transposed && space.sum_axis != SumAxis::columns) columns = 128;
  columns = std::min(columns, space.columns);
  return {tile_elements / columns, columns};
}

std::string LlvmPrinter::print(const Kernel& kernel) const {
  return KernelPrinter(kernel, target_).run();
}

}  // namespace dropjit::jit::cpu
