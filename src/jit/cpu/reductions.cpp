#include "jit/cpu/reductions.hpp"

#include <algorithm>
#include <bit>

namespace dropjit::jit::cpu {
namespace {

Op combine_of(const Instruction& reduction) { return static_cast<Op>(reduction.immediate); }

}  // namespace

RowReduction::RowReduction(const Kernel& kernel, Ref ref, int lanes)
    : instruction_(kernel[ref]),
      name_(text("%{}.{}", instruction_.name, ref)),
      lanes_(lanes),
      parts_(accumulators_per_block / lanes) {}

std::string RowReduction::lanes(int part) const { return text("{}.lanes{}", name_, part); }

std::string RowReduction::identity(const Block& block) const {
  return text("splat ({} {})", type_name(instruction_.type), block.name(instruction_.operands[1]));
}

void RowReduction::allocate(Block& block) const {
  for (int part = 0; part < parts_; ++part) {
    block.line("{} = alloca {}", lanes(part), type_name(instruction_.type, lanes_));
  }
  block.line("{}.blocks = alloca {}", name_, type_name(instruction_.type, accumulators_per_block));
}

void RowReduction::start_row(Block& block) const {
  block.line("store {} {}, ptr {}.blocks", type_name(instruction_.type, accumulators_per_block),
             identity(block), name_);
}

void RowReduction::start_block(Block& block) const {
  for (int part = 0; part < parts_; ++part) {
    block.line("store {} {}, ptr {}", type_name(instruction_.type, lanes_), identity(block),
               lanes(part));
  }
}

void RowReduction::accumulate(Block& block, const Cursor& cursor) const {
  const std::string type = type_name(instruction_.type, lanes_);
  const std::string all = block.typed(instruction_.operands[0]);
  const std::string identity = cursor.active.empty() ? "" : block.typed(instruction_.operands[1]);
  for (int first = 0; first < block.lanes(); first += lanes_) {
    const std::string name = text("{}{}.from{}", name_, block.tag(), first);
    if (cursor.active.empty()) {
      block.line("{}.terms = shufflevector {}, {} poison, {} {}", name, all,
                 type_name(instruction_.type, block.lanes()), type_name(Scalar::i32, lanes_),
                 constant_vector(Scalar::i32, lanes_, [&](int lane) { return first + lane; }));
    } else {
      block.line("{}.terms = select {} {}, {}, {}", name, type_name(Scalar::boolean, lanes_),
                 cursor.active, all, identity);
    }
    block.line("{}.before = load {}, ptr {}", name, type, lanes(0));
    block.combine(name, combine_of(instruction_), instruction_.type, lanes_, name + ".before",
                  name + ".terms");
    // Two halves take turns. Which ends up first is no matter, since they then meet each other.
    if (parts_ == 2) {
      block.line("{}.other = load {}, ptr {}", name, type, lanes(1));
      block.line("store {} {}.other, ptr {}", type, name, lanes(0));
    }
    block.line("store {} {}, ptr {}", type, name, lanes(parts_ - 1));
  }
}

void RowReduction::finish_block(Block& block, const std::string& first) const {
  std::vector<std::string> pointers = {lanes(0)};
  if (parts_ == 2) pointers.push_back(lanes(1));
  if (first.empty()) return halve(block, name_, pointers);

  const std::string type = type_name(instruction_.type);
  const std::string name = name_ + ".block";
  halve(block, name, pointers);
  block.line("{}.number = udiv i64 {}, {}", name, first, block_terms);
  block.line("{0}.lane = urem i64 {0}.number, {1}", name, accumulators_per_block);
  block.line("{0}.address = getelementptr {1}, ptr {2}.blocks, i64 {0}.lane", name, type, name_);
  block.line("{0}.before = load {1}, ptr {0}.address", name, type);
  block.combine(name + ".after", combine_of(instruction_), instruction_.type, 1, name + ".before",
                name);
  block.line("store {1} {0}.after, ptr {0}.address", name, type);
}

void RowReduction::finish_row(Block& block) const {
  std::vector<std::string> pointers = {name_ + ".blocks"};
  if (parts_ == 2) {
    pointers.push_back(name_ + ".later_blocks");
    block.line("{} = getelementptr {}, ptr {}, i64 1", pointers[1],
               type_name(instruction_.type, lanes_), pointers[0]);
  }
  halve(block, name_, pointers);
}

void RowReduction::allocate_squad(Block& block) const {
  block.line("{}.rows = alloca [{} x {}]", name_, lanes_, type_name(instruction_.type, lanes_));
}

void RowReduction::leave_lanes(Block& row) const {
  const std::string type = type_name(instruction_.type, lanes_);
  for (int part = 0; part < parts_; ++part)
    row.line("{0}.final = load {1}, ptr {0}", lanes(part), type);
  std::string left = lanes(0) + ".final";
  if (parts_ == 2) {
    row.combine(name_ + ".both", combine_of(instruction_), instruction_.type, lanes_, left,
                lanes(1) + ".final");
    left = name_ + ".both";
  }
  row.line("{0}.row = getelementptr {1}, ptr {0}.rows, i64 {2}.in_squad", name_, type, row.row());
  row.line("store {} {}, ptr {}.row", type, left, name_);
}

void RowReduction::finish_squad(Block& squad) const {
  const std::string type = type_name(instruction_.type, lanes_);
  std::vector<std::string> vectors;
  for (int row = 0; row < lanes_; ++row) {
    vectors.push_back(text("{}.row{}", name_, row));
    squad.line("{}.address = getelementptr {}, ptr {}.rows, i64 {}", vectors.back(), type, name_,
               row);
    squad.line("{0} = load {1}, ptr {0}.address", vectors.back(), type);
  }
  // Halving the rows of two vectors leaves one vector, with twice as many rows.
  for (int half = lanes_ / 2; half > 0; half /= 2) {
    for (std::size_t pair = 0; pair < static_cast<std::size_t>(half); ++pair) {
      const std::string next =
          half == 1 ? name_ + squad.tag() : text("{}.half{}.{}", name_, half, pair);
      for (const int skip : {0, half}) {
        squad.line("{0}.from{1} = shufflevector {2} {3}, {2} {4}, {5} {6}", next, skip, type,
                   vectors[2 * pair], vectors[2 * pair + 1], type_name(Scalar::i32, lanes_),
                   constant_vector(Scalar::i32, lanes_,
                                   [&](int lane) { return lane + lane / half * half + skip; }));
      }
      squad.combine(next, combine_of(instruction_), instruction_.type, lanes_, next + ".from0",
                    text("{}.from{}", next, half));
      vectors[pair] = next;
    }
  }
}

void RowReduction::halve(Block& block, const std::string& result,
                         const std::vector<std::string>& pointers) const {
  const std::string type = type_name(instruction_.type, lanes_);
  std::string all = result + ".all_lanes";
  block.line("{} = load {}, ptr {}, align 1", all, type, pointers[0]);
  for (int half = accumulators_per_block / 2; half > 0; half /= 2) {
    const std::string next = text("{}.half{}", result, half);
    if (half == lanes_) {
      block.line("{}.upper = load {}, ptr {}, align 1", next, type, pointers[1]);
    } else {
      block.line("{0}.upper = shufflevector {1} {2}, {1} poison, {3} {4}", next, type, all,
                 type_name(Scalar::i32, lanes_),
                 constant_vector(Scalar::i32, lanes_, [&](int lane) { return lane ^ half; }));
    }
    block.combine(next, combine_of(instruction_), instruction_.type, lanes_, all, next + ".upper");
    all = next;
  }
  block.line("{} = extractelement {} {}, i64 0", result, type, all);
}

std::int64_t total_columns(std::size_t totals) {
  return 1024 / static_cast<std::int64_t>(std::bit_ceil(totals));
}

Totals::Totals(const Kernel& kernel) : kernel_(kernel) {
  if (!kernel.tile_is_accumulator) totals_ = all_of(kernel, Op::total);
  if (totals_.empty()) return;
  width_ = kernel.reduced == Reduced::columns ? kernel.widest : total_columns(totals_.size());
  if (kernel.tile) width_ = kernel.tile->columns;
  if (kernel.tile) lanes_ = static_cast<int>(std::min<std::int64_t>(lanes_, kernel.tile->rows));
}

std::string Totals::lanes_of(Ref total) const {
  return text("%{}.{}.lanes", kernel_[total].name, total);
}

std::size_t Totals::bytes_of(Ref total) const {
  return static_cast<std::size_t>(lanes_ * width_ * bit_width(kernel_[total].type) / 8);
}

std::size_t Totals::scratch_bytes() const {
  if (kernel_.reduced != Reduced::columns || width_ <= short_row) return 0;
  std::size_t bytes = 0;
  for (const Ref total : totals_) bytes += bytes_of(total);
  return bytes;
}

void Totals::allocate(Block& block) const {
  std::size_t offset = 0;
  for (const Ref total : totals_) {
    if (scratch_bytes() == 0) {
      block.line("{} = alloca [{} x i8], align 64", lanes_of(total), bytes_of(total));
    } else {
      block.line("{} = getelementptr i8, ptr %scratch, i64 {}", lanes_of(total), offset);
      offset += bytes_of(total);
    }
  }
}

void Totals::clear(Block& block, int lanes) const {
  if (totals_.empty()) return;
  Block body = block.of_columns(lanes, ".clear");
  for (const Ref total : totals_) {
    const std::string address = lanes_of(total) + ".clear";
    body.line("{} = getelementptr {}, ptr {}, i64 %clear", address, type_name(kernel_[total].type),
              lanes_of(total));
    store_lanes(body, body.value(kernel_[total].operands[1]), kernel_[total].type, address, {});
  }
  block.append(loop("clear", "0", text("{}", lanes_ * width_), lanes, body.text()));
}

void Totals::accumulate(Block& block, const Cursor& cursor) const {
  if (totals_.empty()) return;
  const std::string slot = "%slot" + block.tag();
  block.line("{}.lane = and i64 {}, {}", slot, block.row(), accumulators_per_block - 1);
  block.line("{0}.skip = mul i64 {0}.lane, {1}", slot, width_);
  block.line("{}.column = sub i64 {}, {}", slot, cursor.column, block.name(kernel_.column_begin));
  block.line("{0} = add i64 {0}.skip, {0}.column", slot);
  for (const Ref total : totals_) {
    const Scalar type = kernel_[total].type;
    const std::string name = block.name(total);
    block.line("{}.address = getelementptr {}, ptr {}, i64 {}", name, type_name(type),
               lanes_of(total), slot);
    // What the lanes past the tile's end gather is never stored.
    const std::string terms = block.value(kernel_[total].operands[0]);
    load_lanes(block, name + ".before", type, name + ".address", {});
    block.combine(name, combine_of(kernel_[total]), type, block.lanes(), name + ".before", terms);
    store_lanes(block, name, type, name + ".address", {});
  }
}

void Totals::finish(Block& block, Ref total, const Cursor& cursor) const {
  const Scalar type = kernel_[total].type;
  const std::string name = block.name(total);
  block.line("{}.column = sub i64 {}, {}", name, cursor.column, block.name(kernel_.column_begin));
  std::vector<std::string> partial;
  for (int lane = 0; lane < lanes_; ++lane) {
    partial.push_back(text("{}.lane{}", name, lane));
    block.line("{}.address = getelementptr [{} x {}], ptr {}, i64 {}, i64 {}.column",
               partial.back(), width_, type_name(type), lanes_of(total), lane, name);
    load_lanes(block, partial.back(), type, partial.back() + ".address", {});
  }
  for (std::size_t half = accumulators_per_block / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half && lane + half < partial.size(); ++lane) {
      const std::string result = half == 1 ? name : text("{}.half{}.{}", name, half, lane);
      block.combine(result, combine_of(kernel_[total]), type, block.lanes(), partial[lane],
                    partial[lane + half]);
      partial[lane] = result;
    }
  }
}

void clear_in_place(Block& block, const Kernel& kernel, const Store& store, const std::string& name,
                    const Cursor& cursor) {
  print_store(block, kernel, store, name, cursor, block.value(kernel[store.value].operands[1]));
}

void accumulate_in_place(Block& block, const Kernel& kernel, const Store& store,
                         const std::string& name, const Cursor& cursor) {
  const Instruction& total = kernel[store.value];
  const std::string terms = block.value(total.operands[0]);
  print_reload(block, kernel, store, name + ".before", cursor);
  block.combine(name + ".after", combine_of(total), total.type, block.lanes(), name + ".before",
                terms);
  print_store(block, kernel, store, name, cursor, name + ".after");
}

}  // namespace dropjit::jit::cpu
