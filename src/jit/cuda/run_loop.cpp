#include "jit/cuda/run_loop.hpp"

#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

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
  const std::size_t buffer = kernel_[ref].immediate;
  const Ref offset = kernel_[ref].operands[0];
  if (!run_start(kernel_, offset)) {
    each_ += names_.define(
        ref, text("element < count ? {}[{}] : 0", names_.buffer(buffer), names_[offset]));
    return;
  }
  names_.use("load_run");
  loads_.push_back({names_.fresh(names_[ref] + "_run"), kernel_.buffers[buffer].element,
                    names_.address(buffer, offset)});
  each_ += names_.define(ref, loads_.back().run + (steps_ > 0 ? "[step][element]" : "[element]"));
}

void RunLoop::add_store(const Store& store) {
  const std::string& value = names_[store.value];
  const std::string run = names_.fresh(names_.buffer(store.buffer) + "_run");
  if (store.packed) {
    before_ += text("u32 {} = 0;\n", run);
    each_ += text("{} |= u32(element < count && {}) << element;\n", run, value);
    after_ += text("{} = u8({});\n", packed_byte(store.buffer, store.offset), run);
    return;
  }
  names_.use("store_run");
  before_ += text("Run<{}> {};\n", spell(kernel_.buffers[store.buffer].element), run);
  each_ += text("{}.set(element, {});\n", run, value);
  const std::string first = names_.address(store.buffer, store.offset);
  if (!run_start(kernel_, store.offset)) {
    after_ += text("store_strided({}, {}, count, {});\n", first,
                   names_[kernel_[store.offset].operands[1]], run);
  } else if (kernel_[store.value].rate == Rate::total) {  // Too rare to be part of `aligned`.
    after_ += text("store_run({0}, count, count == 8 && is_aligned({0}), {1});\n", first, run);
  } else {
    after_ += text("store_run({}, count, wide, {});\n", first, run);
  }
}

void RunLoop::add(const Pass& pass, const AtHand& at_hand) {
  for (const Ref ref : pass.recalled) each_ += names_.define(ref, at_hand.values.at(ref));
  for (const Ref ref : pass.instructions) {
    const Instruction& instruction = kernel_[ref];
    if (const auto found = at_hand.values.find(ref); found != at_hand.values.end()) {
      each_ += names_.define(ref, found->second);
      continue;
    }
    switch (instruction.op) {
      case Op::load: add_load(ref); break;
      case Op::keep_run: add_bits(ref, kept(instruction.operands)); break;
      case Op::word_run: add_words(ref); break;
      case Op::load_bits:
        add_bits(ref, packed_byte(instruction.immediate, instruction.operands[0]));
        break;
      case Op::ramp:
        // A store takes its address from the ramp's operands, and so does a load from a stage.
        if (!is_only_an_address(kernel_, ref)) each_ += "[[maybe_unused]] " + names_.define(ref);
        break;
      default: each_ += names_.define(ref);
    }
  }
  for (const Store& store : pass.stores) {
    const auto found = at_hand.stores.find({store.buffer, store.offset});
    if (found == at_hand.stores.end()) {
      add_store(store);
    } else {
      each_ += text("{} = {};\n", found->second, names_[store.value]);
    }
  }
}

std::string RunLoop::print_loads(
    const std::function<std::string(std::string)>& for_each_step) const {
  if (loads_.empty()) return {};
  Slots slots;
  for (const auto& [run, element, address] : loads_) {
    const std::string index = steps_ > 0 ? "[step]" : "";
    slots["declarations"] +=
        text("Run<{}> {}{};\n", spell(element), run, steps_ > 0 ? text("[{}]", steps_) : "");
    slots["wide"] += text("{}{} = load_run({}, count, true);\n", run, index, address);
    slots["narrow"] += text("{}{} = load_run({}, count, false);\n", run, index, address);
  }
  if (steps_ > 0) {
    for (const char* kind : {"wide", "narrow"}) slots[kind] = for_each_step(slots[kind]);
  }
  return fill("cuda/loads.cu", slots);
}

std::string RunLoop::print(std::string_view busy) const {
  const std::string stores = busy.empty() || after_.empty() ? after_ : only_if(busy, after_);
  return fill("cuda/run_loop.cu", {{"before", before_}, {"each", each_}, {"after", stores}});
}

std::string only_if(std::string_view condition, const std::string& lines) {
  return fill("cuda/if.cu", {{"condition", std::string(condition)}, {"then", lines}});
}

std::string print_aligned(const Kernel& kernel, std::span<const Pass> passes, Spelling& names) {
  std::set<std::string> addresses;
  const auto add = [&](std::size_t buffer, Ref offset) {
    const std::optional<Ref> start = run_start(kernel, offset);
    if (!start) return;
    const int needed = bit_width(kernel.buffers[buffer].element) <= 16 ? 3 : 2;
    addresses.insert(kernel[*start].zero_bits >= needed
                         ? names.buffer(buffer)
                         : text("{} + {}", names.buffer(buffer), names[*start]));
  };
  for (const Pass& pass : passes) {
    for (const Ref ref : pass.instructions) {
      if (kernel[ref].op == Op::load) add(kernel[ref].immediate, kernel[ref].operands[0]);
    }
    for (const Store& store : pass.stores) add(store.buffer, store.offset);
  }
  names.use("run");
  return text("const bool aligned = is_aligned({});\n",
              join(std::vector(addresses.begin(), addresses.end())));
}

}  // namespace dropjit::jit::cuda
