// Prints a kernel as CUDA C++, by sorting its instructions into the slots of a skeleton.

#include <algorithm>

#include "jit/cuda/cuda.hpp"
#include "jit/cuda/geometry.hpp"
#include "jit/cuda/spelling.hpp"
#include "jit/emit/template.hpp"
#include "jit/fork_gate.hpp"
#include "jit/text.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The text of a loop over the eight columns that a thread holds. Memory is read before it and
/// written after it, so that accesses are wide and every load is under way before any store.
struct Lanes {
  std::string before;
  std::string each;
  std::string after;

  std::string print() const {
    return fill("cuda/lanes.cu", {{"before", before}, {"each", each}, {"after", after}});
  }
};

class KernelText {
 public:
  explicit KernelText(const Kernel& kernel) : kernel_(kernel), names_(kernel) {}

  std::string print() {
    Slots slots{
        {"comment", comment()},
        {"max_threads", text("{}", max_threads)},
        {"parameters", parameters()},
        {"index", std::string(spell(kernel_.index))},
        {"unsigned_index", text("u{}", bit_width(kernel_.index))},
        {"tiles", names_[kernel_.tiles]},
        {"row_begin", names_[kernel_.row_begin]},
        {"row_end", names_[kernel_.row_end]},
        {"column_begin", names_[kernel_.column_begin]},
        {"column_end", names_[kernel_.column_end]},
        {"count", whole_runs() ? "8" : "width - across < 8 ? width - across : 8"},
        {"launch", aliases() + definitions(Rate::launch)},
        {"tile", definitions(Rate::tile)},
        {"row", definitions(Rate::row)},
    };
    slots["tile"] = fill("cuda/tile.cu", slots);
    Lanes elements = lanes(element_stage(kernel_));
    if (kernel_.sum_axis != SumAxis::none) add_sums(elements, slots);
    slots["elements"] = elements.print();
    slots["skeleton"] = fill(skeleton(), slots);
    if (reads_keys()) names_.use("upload");
    slots["helpers"] = names_.helpers();
    return fill("cuda/kernel.cu", slots);
  }

 private:
  std::string_view skeleton() const {
    if (kernel_.sum_axis == SumAxis::none) return "cuda/pointwise.cu";
    return kernel_.sum_axis == SumAxis::rows ? "cuda/sum_rows.cu" : "cuda/sum_columns.cu";
  }

  /// Whether every tile is known to be a multiple of eight columns wide.
  bool whole_runs() const { return kernel_[kernel_.column_end].zero_bits >= 3; }

  bool is_written(std::size_t buffer) const {
    return std::ranges::count(kernel_.stores, buffer, &Store::buffer) > 0;
  }

  /// Keys may be in host memory, so a module that reads some brings the means to upload them.
  bool reads_keys() const {
    return std::ranges::any_of(kernel_.instructions, [&](const Instruction& instruction) {
      return instruction.op == Op::load && instruction.type == Scalar::u64;
    });
  }

  std::string comment() const {
    std::string lines;
    for (const std::string& line : kernel_.comment) {
      std::string safe = one_line(line);
      std::ranges::replace(safe, '\\', '/');  // At a line's end it would swallow the next line.
      lines += text("// {}\n", safe);
    }
    return lines;
  }

  std::string pointer_type(std::size_t buffer) const {
    return text("{}{}*", is_written(buffer) ? "" : "const ",
                spell(kernel_.buffers[buffer].element));
  }

  /// One for each launch word. An address is declared as a pointer, so that the compiler knows that
  /// it points to global memory.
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

  /// The buffers that share their word with an earlier one.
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

  std::string definitions(Rate rate) {
    std::string lines;
    for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
      if (kernel_[ref].rate == rate) lines += names_.define(ref);
    }
    return lines;
  }

  /// The address in `buffer` of the thread's first column.
  std::string address(std::size_t buffer, Ref ramp) {
    return text("{} + {}", names_.buffer(buffer), names_.ramp_at(ramp, "column"));
  }

  /// The byte of a packed mask that holds the thread's columns.
  std::string packed_byte(std::size_t buffer, Ref row_start) const {
    return text("{}[{} + column / 8]", names_.buffer(buffer), names_[row_start]);
  }

  /// Whether each lane needs `ramp`, which is not so where it only says where a run starts.
  bool is_read_by_lanes(Ref ramp, const Stage& stage) const {
    const bool is_run = run_start(kernel_, ramp).has_value();
    const auto reads = [&](const Instruction& user) {
      return std::ranges::count(user.operands, ramp) > 0 && !(is_run && user.op == Op::load);
    };
    return std::ranges::any_of(kernel_.instructions, reads) ||
           std::ranges::count(stage.stores, ramp, &Store::value) > 0;
  }

  /// An expression whose low eight bits say which of the thread's columns a `keep_run` keeps.
  std::string kept(const std::vector<Ref>& operands) {
    const std::string& seed = names_[operands[0]];
    const std::string& offset = names_[operands[1]];
    const std::string start = text("{} + u64(column)", names_[operands[2]]);
    const std::string& threshold = names_[operands[3]];
    if (kernel_[operands[2]].zero_bits >= 3) {
      return text("{}({}, {} + ({}) / 8, {})", names_.use("keep_block"), seed, offset, start,
                  threshold);
    }
    return text("{}({}, {}, {}, {}, count)", names_.use("keep_run"), seed, offset, start,
                threshold);
  }

  void add_bits(Ref ref, const std::string& bits, Lanes& lanes) {
    const std::string name = names_.fresh(names_[ref] + "_bits");
    lanes.before += text("const u32 {} = {};\n", name, bits);
    lanes.each += names_.define(ref, text("{} >> lane & 1", name));
  }

  void add_load(Ref ref, Lanes& lanes, std::string& loads) {
    const Instruction& load = kernel_[ref];
    const Ref offset = load.operands[0];
    if (!run_start(kernel_, offset)) {
      lanes.each += names_.define(
          ref, text("lane < count ? {}[{}] : 0", names_.buffer(load.immediate), names_[offset]));
      return;
    }
    const std::string run = names_.fresh(names_[ref] + "_run");
    loads += text("const Run<{}> {} = {}({}, count);\n", spell(load.type), run,
                  names_.use("load_run"), address(load.immediate, offset));
    lanes.each += names_.define(ref, run + "[lane]");
  }

  void add_store(const Store& store, Lanes& lanes) {
    const std::string& value = names_[store.value];
    const std::string run = names_.fresh(names_.buffer(store.buffer) + "_run");
    if (store.packed) {
      lanes.before += text("u32 {} = 0;\n", run);
      lanes.each += text("{} |= u32(lane < count && {}) << lane;\n", run, value);
      lanes.after += text("{} = u8({});\n", packed_byte(store.buffer, store.offset), run);
      return;
    }
    lanes.before += text("Run<{}> {};\n", spell(kernel_.buffers[store.buffer].element), run);
    lanes.each += text("{}.set(lane, {});\n", run, value);
    const std::string first = address(store.buffer, store.offset);
    if (run_start(kernel_, store.offset)) {
      lanes.after += text("{}({}, count, {});\n", names_.use("store_run"), first, run);
    } else {
      lanes.after += text("{}({}, {}, count, {});\n", names_.use("store_strided"), first,
                          names_[kernel_[store.offset].operands[1]], run);
    }
  }

  Lanes lanes(const Stage& stage) {
    Lanes lanes;
    std::string loads;  // They go first, so that Philox runs while they are in flight.
    for (const Ref ref : stage.instructions) {
      const Instruction& instruction = kernel_[ref];
      switch (instruction.op) {
        case Op::load: add_load(ref, lanes, loads); break;
        case Op::keep_run: add_bits(ref, kept(instruction.operands), lanes); break;
        case Op::load_bits:
          add_bits(ref, packed_byte(instruction.immediate, instruction.operands[0]), lanes);
          break;
        case Op::sum: lanes.each += names_.define(ref, accumulators_.at(ref) + "[lane]"); break;
        default:
          if (instruction.op != Op::ramp || is_read_by_lanes(ref, stage)) {
            lanes.each += names_.define(ref);
          }
      }
    }
    lanes.before.insert(0, loads);
    for (const Store& store : stage.stores) add_store(store, lanes);
    return lanes;
  }

  /// What one thread does with the sums of a row.
  std::string row_totals(const Stage& stage) {
    std::string lines;
    for (const Ref ref : stage.instructions) {
      if (kernel_[ref].op != Op::sum) lines += names_.define(ref);
    }
    for (const Store& store : stage.stores) {
      lines += text("{}[{}] = {};\n", names_.buffer(store.buffer), names_[store.offset],
                    names_[store.value]);
    }
    return lines;
  }

  /// Along the rows a thread has a sum for each of its columns, and along the columns just one.
  void add_sums(Lanes& elements, Slots& slots) {
    const bool along_rows = kernel_.sum_axis == SumAxis::rows;
    std::string& start = slots["start_sums"];
    std::string& finish = slots["finish_sums"];
    for (const Ref sum : sums(kernel_)) {
      const std::string_view type = spell(kernel_[sum].type);
      const std::string& addend = names_[kernel_[sum].operands[0]];
      const std::string& partial = accumulators_[sum] = names_.fresh(names_[sum] + "_partial");
      if (along_rows) {
        start += text("{} {}[8] = {{}};\n", type, partial);
        elements.each += text("{0}[lane] = plus({0}[lane], {1});\n", partial, addend);
        finish += text("{}({});\n", names_.use("sum_along_y"), partial);
      } else {
        start += text("{} {} = 0;\n", type, partial);
        elements.each += text("if (lane < count) {0} = plus({0}, {1});\n", partial, addend);
        finish += names_.define(sum, text("{}({})", names_.use("sum_along_x"), partial));
      }
    }
    const Stage totals = total_stage(kernel_);
    slots["totals"] = along_rows ? lanes(totals).print() : row_totals(totals);
  }

  const Kernel& kernel_;
  Spelling names_;
  std::map<Ref, std::string> accumulators_;
};

class CudaPrinter final : public Printer {
 public:
  Tile tile(const Space& space) const override { return choose_tile(space); }
  bool narrow_indices() const override { return true; }
  std::string print(const Kernel& kernel) const override { return KernelText(kernel).print(); }
};

}  // namespace

const Printer& printer() {
  const DelayFork delay_fork;
  static const auto* const instance = new CudaPrinter;  // Usable while the process exits.
  return *instance;
}

}  // namespace dropjit::jit::cuda
