#include "jit/cpu/transposes.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "jit/cpu/instructions.hpp"
#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {
namespace {

/// Whether the elements at `offset` are consecutive down the rows, and not along the columns.
bool is_transposed(const Kernel& kernel, Ref offset) {
  const Instruction& ramp = kernel[offset];
  return ramp.op == Op::ramp && !run_start(kernel, offset) &&
         row_step(kernel, ramp.operands[0]) == 1;
}

/// Moves one square between a tensor and its copy. A square has `rows` rows, and as many columns as
/// a vector has lanes.
struct Square {
  using Vectors = std::vector<std::string>;

  const Scope& scope;
  std::span<const Slot> slots;
  std::string copy;
  Scalar element;
  std::size_t rows;
  bool is_ragged;  ///< Whether it may reach past the tile's last column.

  std::size_t columns() const { return static_cast<std::size_t>(scope.lanes()); }

  /// Loads `count` columns or rows. Any other vectors of the square are undefined.
  Vectors load(std::string_view part, std::size_t count) const {
    Vectors vectors(columns(), "poison");
    for (std::size_t index = 0; index < count; ++index) {
      vectors[index] = text("{}.load{}", copy, index);
      scope.print(part, {{"name", vectors[index]}, {"index", index}}, slots);
    }
    return vectors;
  }

  /// Stores the vectors in reverse order. In a ragged square, the columns past the end share the
  /// last column's address, so the real last column must be written after them.
  void store(std::string_view part, std::size_t count, const Vectors& vectors) const {
    for (std::size_t index = count; index-- > 0;) {
      scope.print(
          part,
          {{"name", text("{}.store{}", copy, index)}, {"index", index}, {"value", vectors[index]}},
          slots);
    }
  }

  void transpose_out(bool is_dense) const {
    const Vectors vectors = load("transposes.ll#load_row", rows);
    if (is_dense) return store_dense_rows(vectors);
    store("transposes.ll#store_column", columns(), transposed(vectors));
  }

  void transpose_in(bool is_dense) const {
    store("transposes.ll#store_row", rows,
          is_dense ? load_dense_rows() : transposed(load("transposes.ll#load_column", columns())));
  }

  /// Lane `i` of result `j` is lane `j` of `vectors[i]`.
  Vectors transposed(Vectors vectors) const {
    const int lanes = scope.lanes();
    const auto low = [&](int lane) { return lane / 2 + lane % 2 * lanes; };
    const std::string low_lanes = shuffle_mask(lanes, low);
    const std::string high_lanes =
        shuffle_mask(lanes, [&](int lane) { return low(lane) + lanes / 2; });
    for (int round = 1; 1 << round <= lanes; ++round) {
      Vectors mixed(columns());
      for (std::size_t index = 0; index < columns(); ++index) {
        mixed[index] = text("{}.round{}.{}", copy, round, index);
      }
      for (std::size_t pair = 0; pair < columns() / 2; ++pair) {
        scope.print("transposes.ll#interleave",
                    {{"low", mixed[2 * pair]},
                     {"high", mixed[2 * pair + 1]},
                     {"first", vectors[pair]},
                     {"second", vectors[columns() / 2 + pair]},
                     {"low_lanes", low_lanes},
                     {"high_lanes", high_lanes}},
                    slots);
      }
      vectors = std::move(mixed);
    }
    return vectors;
  }

  /// The rows of a square whose elements are all consecutive in the tensor.
  Vectors load_dense_rows() const {
    const int count = static_cast<int>(rows);
    const Scope wide = scope.of_columns(count * scope.lanes(), "");
    const Slot wide_slots[] = {{"copy", copy},
                               {"rows", rows},
                               {"vector", type_name(element, wide.lanes())},
                               {"suffix", type_suffix(element, wide.lanes())}};
    wide.print(is_ragged ? "transposes.ll#load_ragged_square" : "transposes.ll#load_square", {},
               wide_slots);
    Vectors vectors;
    for (int row = 0; row < count; ++row) {
      vectors.push_back(text("{}.picked{}", copy, row));
      const auto source = [&](int lane) { return lane * count + row; };
      wide.print("transposes.ll#pick_row",
                 {{"name", vectors.back()}, {"lanes_of_row", shuffle_mask(scope.lanes(), source)}},
                 wide_slots);
    }
    return vectors;
  }

  /// The reverse of `load_dense_rows`, for up to four rows.
  void store_dense_rows(const Vectors& vectors) const {
    const int lanes = scope.lanes();
    const auto join = [&](const std::string& first, const std::string& second, int width,
                          std::string_view name) {
      std::string joined = text("{}.{}", copy, name);
      scope.print("transposes.ll#join_rows",
                  {{"name", joined},
                   {"vector", type_name(element, width)},
                   {"first", first},
                   {"second", second},
                   {"both", shuffle_mask(2 * width, [](int lane) { return lane; })}});
      return joined;
    };
    const std::string front = join(vectors[0], vectors[1], lanes, "front_rows");
    const std::string back = join(vectors[2], vectors[3], lanes, "back_rows");
    const std::string joined = join(front, back, 2 * lanes, "joined");

    const int count = static_cast<int>(rows);
    const auto source = [&](int lane) { return lane % count * lanes + lane / count; };
    const Scope wide = scope.of_columns(count * lanes, "");
    wide.print("transposes.ll#store_square",
               {{"copy", copy},
                {"rows", rows},
                {"columns", is_ragged ? copy + ".columns" : text("{}", lanes)},
                {"joined", joined},
                {"joined_vector", type_name(element, 4 * lanes)},
                {"in_columns", shuffle_mask(wide.lanes(), source)},
                {"vector", type_name(element, wide.lanes())},
                {"suffix", type_suffix(element, wide.lanes())}});
  }
};

}  // namespace

std::int64_t transposed_columns(const Space& space, const Processor& processor) {
  const std::int64_t widest = widest_transposed / (space.rows < processor.lanes ? 1 : 2);
  return std::max(widest / static_cast<std::int64_t>(std::bit_ceil(space.transposed)),
                  column_granule);
}

bool has_transposes(const Kernel& kernel) {
  const auto loads = [&](Ref load) { return is_transposed(kernel, kernel[load].operands[0]); };
  const auto stores = [&](const Store& store) { return is_transposed(kernel, store.offset); };
  return std::ranges::any_of(all_of(kernel, Op::load), loads) ||
         std::ranges::any_of(kernel.stores, stores);
}

Transposes::Transposes(const Kernel& kernel, const LoopNest& nest)
    : kernel_(kernel), lanes_(nest.lanes), group_rows_(nest.group_rows) {
  if (!may_have_rows(kernel, 2) || kernel.widest < lanes_) return;
  height_ = may_have_rows(kernel, group_rows_) ? group_rows_ : static_cast<int>(kernel.tile->rows);
  if (height_ > lanes_) height_ = group_rows_;
  for (const Store& store : kernel.stores) {
    if (!store.packed) consider(store.buffer, store.offset, true);
  }
  for (const Ref load : all_of(kernel, Op::load)) {
    consider(kernel[load].immediate, kernel[load].operands[0], false);
  }
}

std::int64_t Transposes::pitch() const {
  // Rows that are a multiple of 1,024 bytes apart would crowd into a few sets of the cache.
  const std::int64_t columns = kernel_.tile ? kernel_.tile->columns : kernel_.widest;
  return columns % 256 == 0 ? columns + 16 : columns;
}

std::int64_t Transposes::bytes_of(std::size_t buffer) const {
  return height_ * pitch() * bit_width(kernel_.buffers[buffer].element) / 8;
}

void Transposes::consider(std::size_t buffer, Ref offset, bool is_output) {
  if (!is_transposed(kernel_, offset)) return;
  if (bytes_ + bytes_of(buffer) > max_room_bytes) return;
  bytes_ += bytes_of(buffer);
  copies_.push_back({buffer, offset, is_output,
                     text("%{}.copy{}", kernel_.buffers[buffer].name, copies_.size())});
}

const Transposes::Copy* Transposes::find(std::size_t buffer, Ref offset, bool is_output) const {
  const auto found = std::ranges::find_if(copies_, [&](const Copy& copy) {
    return copy.buffer == buffer && copy.offset == offset && copy.is_output == is_output;
  });
  return found != copies_.end() ? &*found : nullptr;
}

bool Transposes::is_dense(const Copy& copy) const {
  const auto is_height = [&](Ref ref) {
    return kernel_[ref].op == Op::constant && std::cmp_equal(kernel_[ref].immediate, height_);
  };
  return height_ <= 4 && is_height(kernel_.row_end) && is_height(kernel_[copy.offset].operands[1]);
}

std::vector<Slot> Transposes::slots_of(const Scope& scope, const Copy& copy) const {
  const Buffer& buffer = kernel_.buffers[copy.buffer];
  return {{"copy", copy.name},
          {"buffer", "%" + buffer.name},
          {"start", scope.name(kernel_[copy.offset].operands[0])},
          {"stride", scope.name(kernel_[copy.offset].operands[1])},
          {"type", type_name(buffer.element)},
          {"vector", type_name(buffer.element, lanes_)},
          {"suffix", type_suffix(buffer.element, lanes_)},
          {"column_address",
           is_ragged() ? "transposes.ll#ragged_column_address" : "transposes.ll#column_address"},
          {"pitch", pitch()},
          {"masked_store", masked_store(scope)}};
}

void Transposes::allocate(const Scope& launch, Room& room) const {
  for (const Copy& copy : copies_) room.allocate(launch, copy.name, bytes_of(copy.buffer));
}

void Transposes::transpose_inputs(Scope& first_row) const {
  if (copies_.empty()) return;
  std::vector<Ref> starts;
  starts.reserve(copies_.size());
  for (const Copy& copy : copies_) starts.push_back(kernel_[copy.offset].operands[0]);
  first_row.print("transposes.ll#first_row",
                  {{"starts", [&] { print_row_values(first_row, starts); }}});
  for (const Copy& copy : copies_) {
    if (!copy.is_output) transpose(first_row, copy);
  }
}

void Transposes::transpose_outputs(const Scope& first_row) const {
  for (const Copy& copy : copies_) {
    if (copy.is_output) transpose(first_row, copy);
  }
}

void Transposes::transpose(const Scope& first_row, const Copy& copy) const {
  const Scope scope = first_row.of_columns(lanes_, "");
  const std::vector<Slot> slots = slots_of(scope, copy);
  const Square square{.scope = scope,
                      .slots = slots,
                      .copy = copy.name,
                      .element = kernel_.buffers[copy.buffer].element,
                      .rows = static_cast<std::size_t>(std::min(height_, lanes_)),
                      .is_ragged = is_ragged()};
  const auto count_columns = [&] {
    if (square.is_ragged) scope.print("transposes.ll#count_columns", {}, slots);
  };
  const auto move = [&] {
    copy.is_output ? square.transpose_out(is_dense(copy)) : square.transpose_in(is_dense(copy));
  };
  scope.print("transposes.ll#squares",
              {{"count_columns", count_columns}, {"square", move}, {"group_rows", group_rows_}},
              slots);
}

void Transposes::load(const Scope& vector, const Copy& copy, const std::string& result) const {
  vector.print("transposes.ll#load", {{"name", result}}, slots_of(vector, copy));
}

void Transposes::store(const Scope& vector, const Copy& copy, const std::string& name,
                       const std::string& value) const {
  vector.print("transposes.ll#store", {{"name", name}, {"value", value}}, slots_of(vector, copy));
}

void Transposes::prefetch(const Scope& vector) const {
  for (const Copy& copy : copies_) {
    if (copy.is_output) continue;
    for (int first = 0; first < vector.lanes(); first += lanes_) {
      vector.print("transposes.ll#prefetch",
                   {{"name", text("{}.fetch{}", copy.name, first)},
                    {"first_lane", first},
                    {"last_lane", lanes_ - 1},
                    {"columns_per_row", std::max(lanes_ / height_, 1)}},
                   slots_of(vector, copy));
    }
  }
}

}  // namespace dropjit::jit::cpu
