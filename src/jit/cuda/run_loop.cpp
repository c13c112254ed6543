#include "jit/cuda/run_loop.hpp"

#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

/// The address in `buffer` of the thread's first column.
std::string RunLoop::address(std::size_t buffer, Ref ramp) {
  return text("{} + {}", names_.buffer(buffer), names_.ramp_at(ramp, "column"));
}

/// The byte of a packed mask that holds the thread's columns.
std::string RunLoop::packed_byte(std::size_t buffer, Ref row_start) const {
  return text("{}[{} + column / 8]", names_.buffer(buffer), names_[row_start]);
}

/// An expression whose low eight bits say which of the thread's columns a `keep_run` keeps.
std::string RunLoop::kept(const std::vector<Ref>& operands) {
  const std::string& seed = names_[operands[0]];
  const std::string& offset = names_[operands[1]];
  const std::string start = text("{} + u64(column)", names_[operands[2]]);
  const std::string& threshold = names_[operands[3]];
  if (kernel_[operands[2]].zero_bits >= 3) {
    return text("{}({}, {} + ({}) / 8, {})", names_.use("keep_block"), seed, offset, start,
                threshold);
  }
  return text("{}({}, {}, {}, {}, count)", names_.use("keep_run"), seed, offset, start, threshold);
}

std::string RunLoop::load_run(std::string_view name, std::size_t buffer, Ref offset) {
  const std::string run = names_.fresh(text("{}_run", name));
  loads_ += text("const Run<{}> {} = {}({}, count);\n", spell(kernel_.buffers[buffer].element), run,
                 names_.use("load_run"), address(buffer, offset));
  return run + "[element]";
}

std::string RunLoop::reload(const Store& store) {
  return load_run(names_[store.value], store.buffer, store.offset);
}

void RunLoop::add_bits(Ref ref, const std::string& bits) {
  const std::string name = names_.fresh(names_[ref] + "_bits");
  before_ += text("const u32 {} = {};\n", name, bits);
  each_ += names_.define(ref, text("{} >> element & 1", name));
}

void RunLoop::add_words(Ref ref) {
  const std::vector<Ref>& operands = kernel_[ref].operands;
  const std::string run = names_.fresh(names_[ref] + "_run");
  const bool aligned = kernel_[operands[2]].zero_bits >= 2;
  before_ += text("const Run<u32> {} = {}<{}>({}, {}, {} + u64(column), {});\n", run,
                  names_.use("word_run"), aligned, names_[operands[0]], names_[operands[1]],
                  names_[operands[2]], kernel_[ref].immediate);
  each_ += names_.define(ref, run + "[element]");
}

void RunLoop::add_load(Ref ref) {
  const Instruction& load = kernel_[ref];
  const Ref offset = load.operands[0];
  each_ += names_.define(ref, run_start(kernel_, offset)
                                  ? load_run(names_[ref], load.immediate, offset)
                                  : text("element < count ? {}[{}] : 0",
                                         names_.buffer(load.immediate), names_[offset]));
}

void RunLoop::add_store(const Store& store, const std::string& value) {
  const std::string run = names_.fresh(names_.buffer(store.buffer) + "_run");
  if (store.packed) {
    before_ += text("u32 {} = 0;\n", run);
    each_ += text("{} |= u32(element < count && {}) << element;\n", run, value);
    after_ += text("{} = u8({});\n", packed_byte(store.buffer, store.offset), run);
    return;
  }
  before_ += text("Run<{}> {};\n", spell(kernel_.buffers[store.buffer].element), run);
  each_ += text("{}.set(element, {});\n", run, value);
  const std::string first = address(store.buffer, store.offset);
  if (run_start(kernel_, store.offset)) {
    after_ += text("{}({}, count, {});\n", names_.use("store_run"), first, run);
  } else {
    after_ += text("{}({}, {}, count, {});\n", names_.use("store_strided"), first,
                   names_[kernel_[store.offset].operands[1]], run);
  }
}

void RunLoop::add(const Pass& pass) {
  for (const Ref ref : pass.instructions) {
    const Instruction& instruction = kernel_[ref];
    switch (instruction.op) {
      case Op::total: break;
      case Op::load: add_load(ref); break;
      case Op::keep_run: add_bits(ref, kept(instruction.operands)); break;
      case Op::word_run: add_words(ref); break;
      case Op::load_bits:
        add_bits(ref, packed_byte(instruction.immediate, instruction.operands[0]));
        break;
      default:
        if (!is_only_an_address(kernel_, ref)) each_ += names_.define(ref);
    }
  }
  for (const Store& store : pass.stores) add_store(store, names_[store.value]);
}

std::string RunLoop::print() const {
  return fill("cuda/run_loop.cu",
              {{"before", loads_ + before_}, {"each", each_}, {"after", after_}});
}

}  // namespace dropjit::jit::cuda
