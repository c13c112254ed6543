#include "jit/cpu/transposes.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace dropjit::jit::cpu {
namespace {

/// Half of this fits the nearest cache. The rest is for wider elements.
constexpr std::int64_t max_staged_bytes = std::int64_t{64} << 10;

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

/// The same for so few `rows` that they lie together from <name>.corner on, like the colours of
/// pixels. A ragged square has <name>.left columns.
std::vector<std::string> deinterleaved(Block& block, Scalar element, int rows,
                                       const std::string& name, bool is_ragged) {
  Block all = block.of_columns(rows * block.lanes());
  if (is_ragged) {
    all.line("{0}.elements = mul i64 {0}.left, {1}", name, rows);
    all.mask_lanes(name + ".inside", "0", name + ".elements");
  }
  load_lanes(all, name + ".all", element, name + ".corner", is_ragged ? name + ".inside" : "");
  std::vector<std::string> lines(static_cast<std::size_t>(rows));
  for (int row = 0; row < rows; ++row) {
    const std::string& line = lines[static_cast<std::size_t>(row)] = text("{}.line{}", name, row);
    all.line(
        "{0} = shufflevector {1} {2}.all, {1} poison, {3} {4}", line,
        type_name(element, all.lanes()), name, type_name(Scalar::i32, block.lanes()),
        constant_vector(Scalar::i32, block.lanes(), [&](int lane) { return lane * rows + row; }));
  }
  block.append(all.text());
  return lines;
}

}  // namespace

std::int64_t staged_columns(const Space& space, const Processor& processor) {
  const std::int64_t widest = space.rows < processor.lanes ? 512 : 256;
  return std::max(widest / static_cast<std::int64_t>(std::bit_ceil(space.transposed)),
                  column_granule);
}

Transposes::Transposes(const Kernel& kernel, const Processor& processor, int group_rows)
    : kernel_(kernel), lanes_(processor.lanes), group_rows_(group_rows) {
  if (!kernel.tile || kernel.tile->rows == 1 || kernel.widest < lanes_) return;
  height_ = static_cast<int>(std::min<std::int64_t>(group_rows, kernel.tile->rows));
  if (height_ > lanes_) height_ = group_rows;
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

bool Transposes::is_interleaved(const Staged& staged) const {
  const auto is_height = [&](Ref ref) {
    return kernel_[ref].op == Op::constant && std::cmp_equal(kernel_[ref].immediate, height_);
  };
  return height_ <= 4 && is_height(kernel_.row_end) &&
         is_height(kernel_[staged.offset].operands[1]);
}

void Transposes::fill(Block& group) const {
  if (!staged_.empty()) group.line("{} = add i64 %group, 0", group.row());
  std::vector<Ref> starts;
  starts.reserve(staged_.size());
  for (const Staged& staged : staged_) starts.push_back(kernel_[staged.offset].operands[0]);
  print_row_values(group, kernel_, starts);
  for (const Staged& staged : staged_) {
    if (!staged.is_store) copy(group, staged);
  }
}

void Transposes::drain(Block& group) const {
  for (const Staged& staged : staged_) {
    if (staged.is_store) copy(group, staged);
  }
}

void Transposes::copy(Block& block, const Staged& staged) const {
  const Buffer& buffer = kernel_.buffers[staged.buffer];
  const std::string element = type_name(buffer.element);
  const std::string name = "%" + staged.name;
  const std::vector<Ref>& ramp = kernel_[staged.offset].operands;
  const std::string begin = block.name(kernel_.column_begin);
  const std::string end = block.name(kernel_.column_end);

  Block square = block.of_columns(lanes_);
  const std::string down = name + ".down";
  square.mask_lanes(name + ".active", down, "%group.end");
  square.line("{}.skipped = sub i64 {}, %group", name, down);
  square.line("{0}.start = add i64 {1}, {0}.skipped", name, block.name(ramp[0]));
  square.line("{0}.within = sub i64 {0}, {1}", name, begin);
  square.line("{0}.first.across = mul i64 {0}, {1}", name, block.name(ramp[1]));
  square.line("{0}.offset = add i64 {0}.start, {0}.first.across", name);
  square.line("{0}.corner = getelementptr {1}, ptr %{2}, i64 {0}.offset", name, element,
              buffer.name);
  const bool is_ragged = !ends_on(kernel_, lanes_);
  if (is_ragged) {
    square.line("{0}.left = sub i64 {1}, {0}", name, end);
    square.line("{0}.last = sub i64 {0}.left, 1", name);
  }
  const auto column_at = [&](int index) {
    const std::string column = text("{}.column{}", name, index);
    // Columns past the end stand for the last one.
    if (is_ragged)
      square.line("{}.number = call i64 @llvm.smin.i64(i64 {}, i64 {}.last)", column, index, name);
    square.line("{}.offset = mul i64 {}, {}", column,
                is_ragged ? column + ".number" : text("{}", index), block.name(ramp[1]));
    square.line("{0} = getelementptr {1}, ptr {2}.corner, i64 {0}.offset", column, element, name);
    return column;
  };
  const auto row_at = [&](int index) {
    const std::string row = text("{}.row{}", name, index);
    square.line("{}.number = add i64 {}.skipped, {}", row, name, index);
    square.line("{0} = getelementptr [{1} x {2}], ptr {3}.rows, i64 {0}.number, i64 {3}.within",
                row, kernel_.tile->columns, element, name);
    return row;
  };

  const int rows = std::min(height_, lanes_);
  std::vector<std::string> lines(static_cast<std::size_t>(lanes_), "poison");
  if (!staged.is_store && is_interleaved(staged)) {
    lines = deinterleaved(square, buffer.element, rows, name, is_ragged);
  } else {
    for (int index = 0; index < (staged.is_store ? rows : lanes_); ++index) {
      const std::string line = lines[static_cast<std::size_t>(index)] =
          text("{}.line{}", name, index);
      if (staged.is_store) {
        load_lanes(square, line, buffer.element, row_at(index), {});
      } else {
        load_lanes(square, line, buffer.element, column_at(index), name + ".active");
      }
    }
    lines = transposed(square, buffer.element, lines, name);
  }
  // Backwards, so that the last column is written after those that stand for it.
  for (int index = staged.is_store ? lanes_ : rows; index-- > 0;) {
    const std::string& line = lines[static_cast<std::size_t>(index)];
    if (staged.is_store) {
      store_lanes(square, line, buffer.element, column_at(index), name + ".active");
    } else {
      store_lanes(square, line, buffer.element, row_at(index), {});
    }
  }
  block.append(loop(staged.name, begin, end, lanes_,
                    loop(down.substr(1), "%group", "%group.end", lanes_, square.text())));

  // After a tile's last group comes the first of the tile beside it.
  block.line("{}.is_last = icmp eq i64 %group.end, {}", name, block.name(kernel_.row_end));
  block.line("{}.back = sub i64 {}, %group", name, block.name(kernel_.row_begin));
  block.line("{}.across = mul i64 {}, {}", name, block.name(ramp[1]), kernel_.tile->columns);
  block.line("{0}.beside = add i64 {0}.back, {0}.across", name);
  block.line("{0}.jump = select i1 {0}.is_last, i64 {0}.beside, i64 {1}", name, group_rows_);
  block.line("{0}.coming = add i64 {1}, {0}.jump", name, block.name(ramp[0]));
}

// Within a square, row `i` fetches what column `i` will need.
void Transposes::prefetch(Block& block, const Cursor& cursor) const {
  for (const Staged& staged : staged_) {
    if (staged.is_store) continue;
    const Buffer& buffer = kernel_.buffers[staged.buffer];
    for (int first = 0; first < block.lanes(); first += lanes_) {
      const std::string name = text("%{}.fetch{}", staged.name, first);
      block.line("{}.lane = and i64 {}.in_group, {}", name, block.row(), lanes_ - 1);
      block.line("{0}.down = sub i64 {1}.in_group, {0}.lane", name, block.row());
      block.line("{}.vector = add i64 {}, {}", name, cursor.column, first);
      block.line("{0}.share = mul i64 {0}.lane, {1}", name, std::max(lanes_ / height_, 1));
      block.line("{0}.column = add i64 {0}.vector, {0}.share", name);
      block.line("{0}.across = mul i64 {0}.column, {1}", name,
                 block.name(kernel_[staged.offset].operands[1]));
      block.line("{0}.row = add i64 %{1}.coming, {0}.down", name, staged.name);
      block.line("{0}.offset = add i64 {0}.row, {0}.across", name);
      block.line("{0} = getelementptr {1}, ptr %{2}, i64 {0}.offset", name,
                 type_name(buffer.element), buffer.name);
      block.line("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 2, i32 1)", name);
    }
  }
}

std::string Transposes::lanes_at(Block& block, const Staged& staged, const std::string& name,
                                 const Cursor& cursor) const {
  block.line("{}.within = sub i64 {}, {}", name, cursor.column, block.name(kernel_.column_begin));
  block.line(
      "{0}.address = getelementptr [{1} x {2}], ptr %{3}.rows, i64 {4}.in_group, i64 {0}.within",
      name, kernel_.tile->columns, type_name(kernel_.buffers[staged.buffer].element), staged.name,
      block.row());
  return name + ".address";
}

}  // namespace dropjit::jit::cpu
