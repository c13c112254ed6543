// Prints a kernel's outer loops: over tiles, and over groups of rows where some work is done for a
// group at once. The loops inside those are in rows.cpp and sweeps.cpp.

#include "jit/cpu/printer.hpp"

#include <algorithm>

#include "jit/cpu/rows.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        group_rows_(kernel.tile && kernel.tile->rows >= target.counters ? target.counters
                                                                        : target.lanes),
        squad_rows_(squad_rows(kernel, target.lanes)),
        helpers_(target),
        draws_(kernel, target, group_rows_),
        transposes_(kernel, target, group_rows_),
        sweeps_(kernel, target.lanes, squad_rows_, draws_, transposes_),
        rows_(kernel, squad_rows_, draws_, sweeps_) {}

  std::string run() {
    Block launch(kernel_, helpers_);
    draws_.allocate(launch);
    transposes_.allocate(launch);
    sweeps_.allocate(launch);
    rows_.allocate(launch);
    for (const Buffer& buffer : kernel_.buffers) {
      read_word(launch, "%" + buffer.name, "ptr", buffer.word);
    }
    print_rate(launch, Rate::launch);

    Block tile(kernel_, helpers_);
    print_rate(tile, Rate::tile);
    sweeps_.start_totals(tile);
    groups(tile, {tile.name(kernel_.row_begin), tile.name(kernel_.row_end)});
    sweeps_.finish_totals(tile);

    std::string comment;
    for (const std::string& line : kernel_.comment) comment += "; " + line + "\n";
    return fill("llvm/kernel.ll",
                {{"comment", comment},
                 {"launch", launch.text()},
                 {"tiles", loop("tile", "%first_tile", "%last_tile", 1, tile.text())},
                 {"helpers", helpers_.definitions()}});
  }

 private:
  void print_rate(Block& block, Rate rate) const {
    for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
      if (kernel_[ref].rate == rate) print_instruction(block, kernel_, ref);
    }
  }

  void groups(Block& tile, const Range& rows) const {
    std::vector<Ref> draws = all_of(kernel_, Op::keep_run);
    std::erase_if(draws, [&](Ref ref) { return !draws_.is_grouped(ref); });
    if (draws.empty() && transposes_.all().empty()) return rows_.print(tile, rows, false);

    Block group = tile.of_rows(1, ".first");
    group.bound("%group", group_rows_, rows.end);
    transposes_.fill(group);
    if (!draws.empty()) {
      Block lanes = tile.of_rows(group_rows_, ".group");
      lanes.count_rows("%group");
      print_row_values(lanes, kernel_, draws);
      for (const Ref ref : draws) draws_.draw_group(lanes, ref);
      group.append(lanes.text());
    }
    rows_.print(group, {"%group", "%group.end"}, true);
    transposes_.drain(group);
    tile.append(loop("group", rows.begin, rows.end, group_rows_, group.text()));
  }

  const Kernel& kernel_;
  int group_rows_;
  int squad_rows_;
  Helpers helpers_;
  Draws draws_;
  Transposes transposes_;
  Sweeps sweeps_;
  Rows rows_;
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

bool LlvmPrinter::keeps_lanes(std::int64_t rows, std::int64_t columns) const {
  // With few rows to a lane, the lanes would take as much memory traffic as the data.
  constexpr std::int64_t few_rows = std::int64_t{8} * virtual_lanes;
  return columns <= short_row || (rows <= few_rows && columns <= 8 * block_terms);
}

std::size_t LlvmPrinter::scratch_bytes(const Kernel& kernel) const {
  return Totals(kernel).scratch_bytes();
}

std::string LlvmPrinter::print(const Kernel& kernel) const {
  return KernelPrinter(kernel, target_).run();
}

}  // namespace dropjit::jit::cpu
