// Prints a kernel's outermost loops: templates/llvm/kernel.ll.

#include "jit/cpu/fused.hpp"

#include "jit/cpu/instructions.hpp"
#include "jit/cpu/memory.hpp"
#include "jit/cpu/row_loops.hpp"

namespace dropjit::jit::cpu {
namespace {

class FusedPrinter {
 public:
  FusedPrinter(const Kernel& kernel, const Processor& processor)
      : kernel_(kernel),
        printers_(kernel, processor),
        rows_(kernel, printers_),
        helpers_(processor),
        scope_(kernel, writer_, helpers_) {}

  Printed print() {
    scope_.print("kernel.ll#kernel",
                 {{"comment", [&] { print_comment(); }},
                  {"allocations", [&] { allocate(); }},
                  {"buffer_addresses", [&] { print_buffer_addresses(); }},
                  {"decide_streaming", [&] { printers_.streaming.decide(scope_); }},
                  {"finish_streaming", [&] { printers_.streaming.finish(scope_); }},
                  {"launch_values", [&] { print_values(Rate::launch); }},
                  {"tile_values", [&] { print_values(Rate::tile); }},
                  {"forget_draws", [&] { printers_.draws.forget(scope_, Rate::tile); }},
                  {"clear_totals", [&] { printers_.totals.clear(scope_); }},
                  {"rows", [&] { print_rows(); }},
                  {"finish_totals", [&] { finish_totals(); }},
                  {"helpers", [&] { writer_.append(helpers_.definitions()); }}});
    return {writer_.finish(), room_.scratch_bytes()};
  }

 private:
  void print_comment() {
    for (const std::string& line : kernel_.comment) writer_.line("; " + line);
  }

  void allocate() {
    printers_.draws.allocate(scope_);
    rows_.allocate(scope_, room_);
    printers_.transposes.allocate(scope_, room_);
    printers_.totals.allocate(scope_, room_);
  }

  void print_buffer_addresses() const {
    for (const Buffer& buffer : kernel_.buffers) {
      print_launch_word(scope_, "%" + buffer.name, "ptr", buffer.word);
    }
  }

  void print_values(Rate rate) {
    for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
      if (kernel_[ref].rate == rate) print_instruction(scope_, ref);
    }
  }

  void print_rows() const {
    if (!printers_.need_groups()) {
      return rows_.print(scope_, {scope_.name(kernel_.row_begin), scope_.name(kernel_.row_end)});
    }
    Scope group = scope_.of_rows(1, ".first");
    group.print("kernel.ll#groups",
                {{"group_rows", printers_.nest.group_rows},
                 {"transpose_inputs", [&] { printers_.transposes.transpose_inputs(group); }},
                 {"draw_masks", [&] { printers_.draws.draw_group(group); }},
                 {"rows", [&] { rows_.print(group, {"%group", "%group.end"}); }},
                 {"transpose_outputs", [&] { printers_.transposes.transpose_outputs(group); }}});
  }

  void finish_totals() const {
    printers_.totals.finish(
        scope_, [&](Scope& vector, const Pass& pass) { print_work(vector, printers_, pass); });
  }

  const Kernel& kernel_;
  Printers printers_;
  RowLoops rows_;
  Room room_;
  Writer writer_;
  Helpers helpers_;
  Scope scope_;  ///< The outermost scope, whose launch and tile values are all scalars.
};

}  // namespace

Printed print_fused(const Kernel& kernel, const Processor& processor) {
  return FusedPrinter(kernel, processor).print();
}

}  // namespace dropjit::jit::cpu
