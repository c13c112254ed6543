#include "rules/attention/skeleton.hpp"

#include "jit/emit/storage.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/approximations.hpp"
#include "rules/attention/arithmetic.hpp"
#include "rules/attention/heads.hpp"
#include "rules/pointwise.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;

std::string llvm_type(Scalar type) {
  if (is_float(type)) return type == Scalar::f32 ? "float" : "double";
  return text("i{}", bit_width(type));
}

/// The vector constant <0, 1, ...>.
std::string lane_numbers(std::string_view type, std::int64_t lanes) {
  std::vector<std::string> items;
  items.reserve(static_cast<std::size_t>(lanes));
  for (std::int64_t lane = 0; lane < lanes; ++lane) items.push_back(text("{} {}", type, lane));
  return text("<{}>", join(items));
}

Expr rounded_up(Expr count, Expr multiple) { return (count + multiple - 1) / multiple * multiple; }

}  // namespace

Skeleton::Skeleton(std::string_view part, const Node& node, const CustomLayout& layout,
                   const Blocking& blocking, const std::vector<std::string>& names)
    : extents_(layout.operands[operand::q].shape, layout.operands[operand::v].shape),
      blocking_(blocking),
      dtype_(layout.operands[operand::scale].dtype),
      element_bytes_(static_cast<std::int64_t>(size_of(dtype_))),
      kernel_{.skeleton = template_text(text("llvm/attention/{}", part))} {
  const Settings settings = Settings::of(node);
  add_blocking();
  add_axes(layout.operands[operand::q].shape, settings.stream);

  kernel_.buffers.assign(operand_names.begin(), operand_names.end());
  kernel_.buffers.insert(kernel_.buffers.end(), names.begin(), names.end());
  for (const char* gradient : {"dq", "dk", "dv", "dmask"}) {
    kernel_.slots[text("has_{}", gradient)] = "false";
  }
  const std::size_t operands = layout.operands.size();
  for (std::size_t index = 0; index < kernel_.buffers.size(); ++index) {
    const std::string& name = kernel_.buffers[index];
    const std::optional<Placement> placement =
        index < operands ? layout.operands[index] : layout.results[index - operands];
    const bool is_tangent = settings.tangents != 0 && index >= operand::count && index < operands;
    const bool is_used = placement && (index != operand::mask || settings.has_mask) &&
                         (!is_tangent || settings.has_tangent(index - operand::count));
    kernel_.slots["has_" + name] = is_used ? "true" : "false";
    if (is_used) add_buffer(name, *placement, index >= operands);
  }

  // The stage is a staging buffer for one block of queries, results or mask entries, as it is
  // copied in or out.
  add_area("stage", blocking.queries * std::max(blocking.row_pitch, full_block) * element_bytes_);
  add_area("bits", full_block * full_block / 8);
  if (settings.has_mask) add_lines("mask.lines", full_block);
  add_index_functions();
  add_softmax_functions(layout.operands[operand::mask].dtype);
}

void Skeleton::add_blocking() {
  const bool is_double = dtype_ == DType::float64;
  const std::string real = llvm_type(storage_type(dtype_));
  const Blocking& b = blocking_;
  const std::int64_t width = b.of_lines.width;
  kernel_.slots = {{"real", real},
                   {"suffix", is_double ? "f64" : "f32"},
                   {"lowest", is_double ? "0xFFEFFFFFFFFFFFFF" : "0xC7EFFFFFE0000000"},
                   {"panel", text("<{} x {}>", width, real)},
                   {"flags", text("<{} x i1>", width)},
                   {"panel_lanes", lane_numbers("i32", width)},
                   {"line", text("[{} x {}]", b.line_pitch, real)},
                   {"row", text("[{} x {}]", b.row_pitch, real)},
                   {"words", text("<{} x i64>", b.counters)},
                   {"counter_lanes", lane_numbers("i64", b.counters)},
                   {"rows_are_padded", b.rows_are_padded ? "true" : "false"}};
  const std::pair<const char*, std::int64_t> sizes[] = {
      {"block", b.queries},
      {"depth", b.depth},
      {"width", width},
      {"line_rows", b.of_lines.rows},
      {"row_width", b.of_rows.width},
      {"row_rows", b.of_rows.rows},
      {"line_pitch", b.line_pitch},
      {"line_bytes", b.line_pitch * element_bytes_},
      {"row_pitch", b.row_pitch},
      {"row_bytes", b.row_pitch * element_bytes_},
      {"counters", b.counters},
      {"copy_lanes", b.copy_lanes}};
  for (const auto& [name, size] : sizes) kernel_.slots[name] = std::to_string(size);
  kernel_.helpers = {{"draw_across", b.counters}};
}

void Skeleton::add_axes(const Shape& q, const Strides& stream) {
  axes_ = head_axes(q, extents_);
  std::vector<std::string> parameters;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    add_number(text("extent{}", axis), axes_[axis]);
    parameters.push_back(text("i64 %extent{0}, i64 %stride{0}", axis));
  }
  kernel_.slots["axes"] = join(parameters);
  add_number("heads_in_group", axes_.back());
  add_number("L", extents_.queries);
  add_number("S", extents_.keys);
  add_number("E", extents_.key_size);
  add_number("F", extents_.value_size);

  kernel_.slots["stream"] = add_strides("stream", without_last(stream, 1), false);
  add_number("stream.row", stream.back());
}

void Skeleton::add_buffer(const std::string& name, const Placement& placement, bool is_result) {
  // Every buffer is addressed as a matrix: a scalar for each head has one element, and a random key
  // is one row of two words.
  const std::size_t heads = axes_.size() - 1;
  Strides bytes;
  for (const std::int64_t stride : placement.strides) {
    bytes.push_back(stride * static_cast<std::int64_t>(size_of(placement.dtype)));
  }
  const bool is_matrix = placement.shape.size() > heads;
  const std::int64_t row = is_matrix ? bytes[heads] : 0;
  const std::int64_t column = bytes.size() > heads ? bytes.back() : 0;
  bytes = without_last(bytes, bytes.size() - heads);
  const bool of_groups = placement.shape[heads - 1] == axes_[heads - 1];
  add_number(name + ".row", row);
  add_number(name + ".column", column);
  kernel_.slots[name] = text("ptr %{0}, {1}, i64 %{0}.row, i64 %{0}.column", name,
                             add_strides(name, bytes, of_groups));
  if (!is_matrix) return;
  kernel_.slots[(is_result ? "write_" : "read_") + name] = add_transfer(placement.dtype, is_result);
}

std::string Skeleton::add_strides(const std::string& name, const Strides& strides, bool of_groups) {
  const Strides split = head_strides(axes_, strides, of_groups);
  std::vector<std::string> arguments;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    add_number(text("{}.stride{}", name, axis), split[axis]);
    arguments.push_back(text("i64 %extent{0}, i64 %{1}.stride{0}", axis, name));
  }
  return join(arguments);
}

std::string Skeleton::add_transfer(DType dtype, bool is_result) {
  const std::string_view way = is_result ? "write" : "read";
  const std::string function = text("{}.{}", way, dtype);
  if (transfers_.insert(function).second) {
    const Scalar stored = storage_type(dtype);
    const Scalar real = storage_type(dtype_);
    kernel_.slots["transfers"] +=
        text("expand attention/transfer.ll#{}(dtype: {}, stored: {}, bytes: {})\n", way, dtype,
             llvm_type(stored), size_of(dtype));
    const auto convert_one = [&](Exprs x) {
      return is_result ? as_result(x[0] * x[1], dtype)
                       : converted(from_storage(x[0], dtype), real) * x[1];
    };
    const std::vector<Scalar> types = {is_result ? real : stored, real};
    kernel_.functions.emplace_back(function + ".vector", blocking_.copy_lanes, types, convert_one);
    kernel_.functions.emplace_back(function + ".single", 1, types, convert_one);
  }
  return "@" + function;
}

void Skeleton::add_index_functions() {
  const auto add = [&](const char* name, std::size_t arity, const auto& formula) {
    kernel_.functions.emplace_back(name, 1, std::vector(arity, Scalar::i64), formula);
  };
  add("offset", 1 + 2 * axes_.size(), head_offset);
  add("round_up", 2, [](Exprs x) { return rounded_up(x[0], x[1]); });
  // Given a number of rows and a register tile's height: how many rows go to tiles of that height.
  // The remaining rows make whole tiles of 4.
  add("tall_rows", 2, [](Exprs x) {
    const Expr period = select(equal(x[1], 6), x[1] * 2, x[1]);
    return rounded_up(x[0], x[0].like(4)) / period * period;
  });
  // Given a query, the diagonal and the end of the keys: the end of the key blocks that the query's
  // full block of 64 can see. At least one block counts, so that each query gets a result.
  add("keys_seen", 3, [](Exprs x) {
    const Expr seen = greater((x[0] | (full_block - 1)) + x[1] + 1, x[0].like(1));
    return lesser(rounded_up(seen, seen.like(full_block)), x[2]);
  });
  // Given the first position in the mask stream, the step between queries and a number of keys: how
  // many Philox blocks, of eight elements each, cover those keys.
  add("blocks_to_draw", 3, [](Exprs x) {
    const Expr is_aligned = equal((x[0] | x[1]) & 7, 0);
    return (x[2] + select(is_aligned, x[2].like(7), x[2].like(14))) >> 3;
  });
}

void Skeleton::add_softmax_functions(DType mask) {
  const auto add = [&](const char* name, std::size_t arity, const auto& formula) {
    kernel_.functions.emplace_back(name, static_cast<int>(blocking_.of_lines.width),
                                   std::vector(arity, storage_type(dtype_)), formula);
  };
  add("weight", 2, [](Exprs x) { return approximate_weight(x[0] - x[1]); });
  add("reciprocal", 1, [](Exprs x) { return reciprocal(x[0]); });
  add("masked", 2, [&](Exprs x) { return masked(x[0], x[1], mask); });
}

void Skeleton::add_rows(std::string_view name, std::int64_t count) {
  add_area(name, count * blocking_.row_pitch * element_bytes_);
}

void Skeleton::add_lines(std::string_view name, std::int64_t count) {
  add_area(name, count * blocking_.line_pitch * element_bytes_);
}

void Skeleton::add_area(std::string_view name, std::int64_t bytes) {
  std::size_t& used = kernel_.geometry.scratch_bytes;
  add_number(text("{}.at", name), static_cast<std::int64_t>(used));
  kernel_.slots["areas"] += text("%{0} = getelementptr i8, ptr %scratch, i64 %{0}.at\n", name);
  used += static_cast<std::size_t>(round_up(bytes, 64));
}

void Skeleton::add_number(std::string name, std::int64_t value) {
  kernel_.numbers.push_back({std::move(name), value});
}

CustomKernel Skeleton::finish(std::int64_t tiles, int products) && {
  // `Geometry::work` is measured in elements of a dropout. One such element takes about as long as
  // 16 multiply-adds.
  const Extents& n = extents_;
  const double scores = static_cast<double>(n.heads) *
                        static_cast<double>(std::max(n.queries, blocking_.of_lines.width)) *
                        static_cast<double>(n.keys);
  const double work = scores * (2 + products * static_cast<double>(n.key_size + n.value_size) / 32);
  kernel_.geometry.tiles = tiles;
  kernel_.geometry.work = static_cast<std::int64_t>(std::min(work, 0x1p62));
  return std::move(kernel_);
}

}  // namespace dropjit::rules::sdpa
