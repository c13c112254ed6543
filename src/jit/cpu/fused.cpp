// Prints a kernel's outer loops: over tiles, and over groups of rows where some work is done for a
// group at once. The loops inside those are in rows.cpp and sweeps.cpp.

#include "jit/cpu/fused.hpp"

#include <algorithm>

#include "jit/cpu/rows.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const Processor& processor)
      : kernel_(kernel),
        group_rows_(kernel.tile && kernel.tile->rows >= processor.counters ? processor.counters
                                                                           : processor.lanes),
        squad_rows_(squad_rows(kernel, processor.lanes)),
        helpers_(processor),
        draws_(kernel, processor, group_rows_),
        transposes_(kernel, processor, group_rows_),
        sweeps_(kernel, processor.lanes, squad_rows_, draws_, transposes_),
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

Printed print_fused(const Kernel& kernel, const Processor& processor) {
  return {KernelPrinter(kernel, processor).run(), Totals(kernel).scratch_bytes()};
}

}  // namespace dropjit::jit::cpu
