#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {
namespace {

/// One access by a block: its pointer or pointers, and the intrinsics' view of it.
struct Access {
  std::string pointer;  ///< With its type.
  std::string mask;     ///< With its type. Empty for a plain load or store.
  std::string suffix;   ///< Of the masked intrinsic.
  bool scattered = false;
};

std::string mask_of(int lanes, const std::string& active) {
  return text("<{} x i1> {}", lanes, active.empty() ? "splat (i1 true)" : active);
}

Access run_at(const Block& block, Scalar type, const std::string& pointer,
              const std::string& active) {
  return {"ptr " + pointer, active.empty() ? "" : mask_of(block.lanes(), active),
          type_suffix(type, block.lanes()) + ".p0"};
}

Access address(Block& block, const Kernel& kernel, const Buffer& buffer, Ref offset,
               const std::string& name, const Cursor& cursor) {
  const std::string element = type_name(buffer.element);
  const int lanes = block.lanes();
  const std::string suffix = type_suffix(buffer.element, lanes);
  const std::optional<Ref> start = run_start(kernel, offset);
  if (lanes == 1 || start) {
    block.line("{}.{} = getelementptr {}, ptr %{}, i64 {}", name, start ? "row" : "address",
               element, buffer.name, block.name(start.value_or(offset)));
    if (start)
      block.line("{0}.address = getelementptr {1}, ptr {0}.row, i64 {2}", name, element,
                 cursor.column);
    return run_at(block, buffer.element, name + ".address", cursor.active);
  }
  block.line("{}.address = getelementptr {}, ptr %{}, {}", name, element, buffer.name,
             block.typed(offset));
  return {text("<{} x ptr> {}.address", lanes, name), mask_of(lanes, cursor.active),
          text("{}.v{}p0", suffix, lanes), true};
}

/// The bytes that hold a block's bits. A byte is touched if its first bit's lane is active.
Access bit_address(Block& block, const Buffer& buffer, Ref row, const std::string& name,
                   const Cursor& cursor) {
  const int bytes = block.lanes() / 8;
  block.line("{}.row = getelementptr i8, ptr %{}, i64 {}", name, buffer.name, block.name(row));
  block.line("{}.byte = lshr i64 {}, 3", name, cursor.column);
  block.line("{0}.address = getelementptr i8, ptr {0}.row, i64 {0}.byte", name);
  Access access{text("ptr {}.address", name), "", text("v{}i8.p0", bytes)};
  if (bytes > 1 && !cursor.active.empty()) {
    block.line("{}.bytes = shufflevector {}, <16 x i1> poison, <2 x i32> <i32 0, i32 8>", name,
               mask_of(block.lanes(), cursor.active));
    access.mask = mask_of(bytes, name + ".bytes");
  }
  return access;
}

// Callers' memory may have any alignment, so every access says 1.

void read(Block& block, const std::string& result, const std::string& type, const Access& access) {
  if (access.mask.empty())
    return block.line("{} = load {}, {}, align 1", result, type, access.pointer);
  block.line("{0} = call {1} @llvm.masked.{2}.{3}({4}, i32 1, {5}, {1} zeroinitializer)", result,
             type, access.scattered ? "gather" : "load", access.suffix, access.pointer,
             access.mask);
}

void write(Block& block, const std::string& value, const Access& access) {
  if (access.mask.empty()) return block.line("store {}, {}, align 1", value, access.pointer);
  block.line("call void @llvm.masked.{}.{}({}, {}, i32 1, {})",
             access.scattered ? "scatter" : "store", access.suffix, value, access.pointer,
             access.mask);
}

void print_load(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor) {
  const Instruction& load = kernel[ref];
  const Buffer& buffer = kernel.buffers[load.immediate];
  const std::string result = block.name(ref);
  const std::string type = type_name(load.type, block.lanes());
  if (load.op == Op::load) {
    return read(block, result, type,
                address(block, kernel, buffer, load.operands[0], result, cursor));
  }
  const std::string bytes = text("<{} x i8>", block.lanes() / 8);
  read(block, result + ".bits", bytes,
       bit_address(block, buffer, load.operands[0], result, cursor));
  block.line("{0} = bitcast {1} {0}.bits to {2}", result, bytes, type);
}

}  // namespace

void read_word(Block& block, const std::string& name, const std::string& type, std::size_t word) {
  block.line("{}.word = getelementptr i64, ptr %words, i64 {}", name, word);
  block.line("{0} = load {1}, ptr {0}.word", name, type);
}

void print_instruction(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor) {
  const Instruction& instruction = kernel[ref];
  switch (instruction.op) {
    case Op::constant:
    case Op::tile:
    case Op::row:
    case Op::reduce: break;
    case Op::word:
      read_word(block, block.name(ref), type_name(instruction.type), instruction.immediate);
      break;
    case Op::load:
    case Op::load_bits: print_load(block, kernel, ref, cursor); break;
    default: block.compute(ref, cursor.column);
  }
}

void print_row_values(Block& block, const Kernel& kernel, const std::vector<Ref>& roots) {
  for (const Ref ref : slice(kernel, roots)) {
    if (kernel[ref].rate == Rate::row) print_instruction(block, kernel, ref);
  }
}

void print_store(Block& block, const Kernel& kernel, const Store& store, const std::string& name,
                 const Cursor& cursor, const std::string& other) {
  const Buffer& buffer = kernel.buffers[store.buffer];
  std::string value = other.empty() ? block.typed(store.value)
                                    : type_name(buffer.element, block.lanes()) + " " + other;
  if (!store.packed) {
    return write(block, value, address(block, kernel, buffer, store.offset, name, cursor));
  }
  if (!cursor.active.empty()) {
    block.line("{}.inside = and {}, {}", name, value, cursor.active);
    value = mask_of(block.lanes(), name + ".inside");
  }
  const std::string bytes = text("<{} x i8>", block.lanes() / 8);
  block.line("{}.bits = bitcast {} to {}", name, value, bytes);
  write(block, text("{} {}.bits", bytes, name),
        bit_address(block, buffer, store.offset, name, cursor));
}

void print_reload(Block& block, const Kernel& kernel, const Store& store, const std::string& result,
                  const Cursor& cursor) {
  const Buffer& buffer = kernel.buffers[store.buffer];
  read(block, result, type_name(buffer.element, block.lanes()),
       address(block, kernel, buffer, store.offset, result, cursor));
}

void load_lanes(Block& block, const std::string& result, Scalar type, const std::string& pointer,
                const std::string& active) {
  read(block, result, type_name(type, block.lanes()), run_at(block, type, pointer, active));
}

void store_lanes(Block& block, const std::string& value, Scalar type, const std::string& pointer,
                 const std::string& active) {
  write(block, type_name(type, block.lanes()) + " " + value, run_at(block, type, pointer, active));
}

}  // namespace dropjit::jit::cpu
