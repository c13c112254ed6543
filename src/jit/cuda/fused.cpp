#include "jit/cuda/fused.hpp"

#include <algorithm>

#include "jit/cuda/geometry.hpp"
#include "jit/cuda/pointwise.hpp"
#include "jit/cuda/prelude.hpp"
#include "jit/cuda/rows.hpp"
#include "jit/cuda/totals.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

class FusedText {
 public:
  explicit FusedText(const Kernel& kernel) : kernel_(kernel), names_(kernel, helpers_) {}

  Printed print() {
    Slots slots{
        {"parameters", parameters()},
        {"index", std::string(spell(kernel_.index))},
        {"unsigned_index", text("u{}", bit_width(kernel_.index))},
        {"tiles", names_[kernel_.tiles]},
        {"row_begin", names_[kernel_.row_begin]},
        {"row_end", names_[kernel_.row_end]},
        {"column_begin", names_[kernel_.column_begin]},
        {"column_end", names_[kernel_.column_end]},
        {"count", ends_on(kernel_, 8) ? "8" : "width - across < 8 ? width - across : 8"},
        {"launch", aliases() + names_.define(Rate::launch)},
        {"tile", names_.define(Rate::tile)},
    };
    SharedMemory shared;
    const auto print_skeleton = kernel_.reduced == Reduced::columns ? print_rows
                                : kernel_.reduced == Reduced::rows  ? print_columns
                                                                    : print_pointwise;
    slots["skeleton"] = print_skeleton({kernel_, names_, shared, slots});
    slots["shared"] = shared.declarations();
    if (reads_keys()) names_.use("upload");
    slots["prelude"] = print_prelude(kernel_.comment, helpers_.definitions());
    return {fill("cuda/kernel.cu", slots), static_cast<std::size_t>(shared.bytes())};
  }

 private:
  bool is_written(std::size_t buffer) const {
    return std::ranges::count(kernel_.stores, buffer, &Store::buffer) > 0;
  }

  /// Keys may be in host memory, so the module of a kernel that loads keys also gets a kernel that
  /// uploads them.
  bool reads_keys() const {
    return std::ranges::any_of(kernel_.instructions, [&](const Instruction& instruction) {
      return instruction.op == Op::load && instruction.type == Scalar::u64;
    });
  }

  std::string pointer_type(std::size_t buffer) const {
    return text("{}{}*", is_written(buffer) ? "" : "const ",
                spell(kernel_.buffers[buffer].element));
  }

  /// The kernel's parameters, one for each launch word. An address is declared as a pointer, so
  /// that the compiler knows that it points to global memory.
  std::string parameters() const {
    std::vector<std::string> declarations;
    for (std::size_t word = 0; word < kernel_.words; ++word) {
      const auto buffer = static_cast<std::size_t>(
          std::ranges::find(kernel_.buffers, word, &Buffer::word) - kernel_.buffers.begin());
      const std::string type = buffer < kernel_.buffers.size() ? pointer_type(buffer) : "u64";
      declarations.push_back(text("{} {}", type, names_.word(word)));
    }
    return join(declarations, ",\n");
  }

  /// Declares a pointer for each buffer that shares its launch word with an earlier buffer.
  std::string aliases() const {
    std::string lines;
    for (std::size_t buffer = 0; buffer < kernel_.buffers.size(); ++buffer) {
      const std::string& parameter = names_.word(kernel_.buffers[buffer].word);
      if (parameter == names_.buffer(buffer)) continue;
      lines += text("{0} const {1} = ({0}){2};\n", pointer_type(buffer), names_.buffer(buffer),
                    parameter);
    }
    return lines;
  }

  const Kernel& kernel_;
  Helpers helpers_;
  Spelling names_;
};

}  // namespace

Printed print_fused(const Kernel& kernel) { return FusedText(kernel).print(); }

}  // namespace dropjit::jit::cuda
