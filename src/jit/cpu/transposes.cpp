#include "jit/cpu/transposes.hpp"

#include <algorithm>

namespace dropjit::jit::cpu {
namespace {

/// The buffers must stay in the nearest cache.
constexpr std::int64_t max_staged_bytes = std::int64_t{32} << 10;

/// How far the integer `ref` moves from one row to the next, if that is a known number.
std::optional<std::int64_t> row_step(const Kernel& kernel, Ref ref) {
  const Instruction& instruction = kernel[ref];
  if (instruction.rate < Rate::row) return 0;
  if (instruction.op == Op::row) return 1;
  if (instruction.op != Op::add) return std::nullopt;
  const std::optional<std::int64_t> left = row_step(kernel, instruction.operands[0]);
  const std::optional<std::int64_t> right = row_step(kernel, instruction.operands[1]);
  return left && right ? std::optional(*left + *right) : std::nullopt;
}

/// The vectors whose lane `i` of vector `j` is lane `j` of `lines[i]`. Interleaving the first half
/// of the lines with the second moves one bit of the line's number into the lane's, and one back.
std::vector<std::string> transposed(Block& block, Scalar element, std::vector<std::string> lines,
                                    const std::string& name) {
  const int lanes = block.lanes();
  const std::size_t half = lines.size() / 2;
  for (int round = 1; round < lanes; round *= 2) {
    std::vector<std::string> mixed;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const int first = line % 2 == 0 ? 0 : lanes / 2;
      mixed.push_back(text("{}.round{}.{}", name, round, line));
      block.line("{0} = shufflevector {1} {2}, {1} {3}, {4} {5}", mixed.back(),
                 type_name(element, lanes), lines[line / 2], lines[half + line / 2],
                 type_name(Scalar::i32, lanes), constant_vector(Scalar::i32, lanes, [&](int lane) {
                   return first + lane / 2 + lane % 2 * lanes;
                 }));
    }
    lines = std::move(mixed);
  }
  return lines;
}

}  // namespace

Transposes::Transposes(const Kernel& kernel, const Target& target)
    : kernel_(kernel), lanes_(target.lanes) {
  if (!kernel.tile || kernel.tile->rows == 1 || kernel.widest < lanes_) return;
  height_ = static_cast<int>(std::min<std::int64_t>(lanes_, kernel.tile->rows));
  for (const Store& store : kernel.stores) {
    if (!store.packed) consider(store.buffer, store.offset, true);
  }
  for (const Ref load : all_of(kernel, Op::load)) {
    consider(kernel[load].immediate, kernel[load].operands[0], false);
  }
}

void Transposes::consider(std::size_t buffer, Ref offset, bool is_store) {
  const Instruction& ramp = kernel_[offset];
  if (ramp.op != Op::ramp || run_start(kernel_, offset) ||
      row_step(kernel_, ramp.operands[0]) != 1) {
    return;
  }
  const std::int64_t bytes =
      height_ * kernel_.tile->columns * bit_width(kernel_.buffers[buffer].element) / 8;
  if (bytes_ + bytes > max_staged_bytes) return;
  bytes_ += bytes;
  staged_.push_back({buffer, offset, is_store,
                     text("{}.staged{}", kernel_.buffers[buffer].name, staged_.size())});
}

const Transposes::Staged* Transposes::find(std::size_t buffer, Ref offset, bool is_store) const {
  const auto found = std::ranges::find_if(staged_, [&](const Staged& staged) {
    return staged.buffer == buffer && staged.offset == offset && staged.is_store == is_store;
  });
  return found != staged_.end() ? &*found : nullptr;
}

void Transposes::allocate(Block& block) const {
  for (const Staged& staged : staged_) {
    block.line("%{}.rows = alloca [{} x {}], align 64", staged.name,
               height_ * kernel_.tile->columns, type_name(kernel_.buffers[staged.buffer].element));
  }
}

void Transposes::copy(Block& block, const Staged& staged) const {
  const Buffer& buffer = kernel_.buffers[staged.buffer];
  const std::string element = type_name(buffer.element);
  const std::string name = "%" + staged.name;
  const std::vector<Ref>& ramp = kernel_[staged.offset].operands;
  const std::string begin = block.name(kernel_.column_begin);
  const std::string end = block.name(kernel_.column_end);

  Block square(kernel_, block.helpers(), lanes_);
  square.mask_lanes(name + ".active", "%group", "%group.end");
  square.line("{}.last = sub i64 {}, 1", name, end);
  square.line("{0}.within = sub i64 {0}, {1}", name, begin);
  square.line("{}.top = getelementptr {}, ptr %{}, i64 {}", name, element, buffer.name,
              block.name(ramp[0]));
  // Columns past the end stand for the last one.
  const auto column_at = [&](int index) {
    const std::string column = text("{}.column{}", name, index);
    square.line("{}.wanted = add i64 {}, {}", column, name, index);
    square.line("{0}.number = call i64 @llvm.smin.i64(i64 {0}.wanted, i64 {1}.last)", column, name);
    square.line("{0}.offset = mul i64 {0}.number, {1}", column, block.name(ramp[1]));
    square.line("{0} = getelementptr {1}, ptr {2}.top, i64 {0}.offset", column, element, name);
    // No hardware prefetcher follows this many streams.
    square.line("{0}.ahead = getelementptr i8, ptr {0}, i64 128", column);
    square.line("call void @llvm.prefetch.p0(ptr {}.ahead, i32 0, i32 2, i32 1)", column);
    return column;
  };
  const auto row_at = [&](int index) {
    const std::string row = text("{}.row{}", name, index);
    square.line("{0} = getelementptr [{1} x {2}], ptr {3}.rows, i64 {4}, i64 {3}.within", row,
                kernel_.tile->columns, element, name, index);
    return row;
  };

  std::vector<std::string> lines(static_cast<std::size_t>(lanes_), "poison");
  for (int index = 0; index < (staged.is_store ? height_ : lanes_); ++index) {
    const std::string line = lines[static_cast<std::size_t>(index)] =
        text("{}.line{}", name, index);
    if (staged.is_store) {
      load_lanes(square, line, buffer.element, row_at(index), {});
    } else {
      load_lanes(square, line, buffer.element, column_at(index), name + ".active");
    }
  }
  lines = transposed(square, buffer.element, lines, name);
  // Backwards, so that the last column is written after those that stand for it.
  for (int index = staged.is_store ? lanes_ : height_; index-- > 0;) {
    const std::string& line = lines[static_cast<std::size_t>(index)];
    if (staged.is_store) {
      store_lanes(square, line, buffer.element, column_at(index), name + ".active");
    } else {
      store_lanes(square, line, buffer.element, row_at(index), {});
    }
  }
  block.append(loop(staged.name, begin, end, lanes_, square.text()));
}

std::string Transposes::lanes_at(Block& block, const Staged& staged, const std::string& name,
                                 const Cursor& cursor) const {
  block.line("{}.within = sub i64 {}, {}", name, cursor.column, block.name(kernel_.column_begin));
  block.line(
      "{0}.address = getelementptr [{1} x {2}], ptr %{3}.rows, i64 %row.in_group, i64 {0}.within",
      name, kernel_.tile->columns, type_name(kernel_.buffers[staged.buffer].element), staged.name);
  return name + ".address";
}

}  // namespace dropjit::jit::cpu
