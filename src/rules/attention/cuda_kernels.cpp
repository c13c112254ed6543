#include "rules/attention/cuda_kernels.hpp"

#include <set>

#include "jit/tensor/dtypes.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/approximations.hpp"
#include "rules/attention/arithmetic.hpp"
#include "rules/attention/heads.hpp"
#include "rules/pointwise.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;

std::string_view cuda_type(DType dtype) {
  if (dtype == DType::boolean) return "u8";
  return is_half(dtype) ? "u16" : dtype == DType::float64 ? "f64" : "f32";
}

enum class Sweep : std::uint8_t { forward, by_queries, by_keys };
/// The name of each `Sweep`'s template.
constexpr std::array sweep_names{"forward", "by_queries", "by_keys"};

/// How the work is cut up. templates/cuda/attention/settings.cu defines the fields. A result's bits
/// may depend on these sizes, so they must not depend on the batch or on any strides.
struct Cuts {
  static constexpr std::int64_t threads = 128;
  static constexpr std::int64_t rows = 64;

  Cuts(const Extents& extents, DType factors, Sweep sweep, bool has_mask)
      : bytes(static_cast<std::int64_t>(size_of(factors))) {
    const std::int64_t size = divide_up(std::max(extents.key_size, extents.value_size), 16) * 16;
    // With these sizes, four panels fit in the smallest GPU's 64 KiB of shared memory, and two
    // spans of sums fit in the registers.
    depth = std::min(size, 256 / bytes);
    span = bytes == 4 && size > depth ? 2 * depth : depth;
    const bool is_deep = sweep != Sweep::forward && depth * bytes > 128;
    columns = bytes == 8 || is_deep || span > depth ? 32 : 64;
    // The kernel by keys sums two spans, for dk and dv. If they are full, the registers have room
    // for more than 16 columns only with 16-bit factors on the tensor cores, and with no mask to
    // load.
    const bool is_full = span * std::max<std::int64_t>(bytes, 4) > 256 || bytes == 8;
    if (sweep == Sweep::by_keys && is_full && (has_mask || bytes > 2)) columns = 16;
    panel_rows = (sweep == Sweep::forward ? 1 : 2) * rows + 2 * columns;
  }

  std::int64_t pitch() const { return depth + 16 / bytes; }

  std::int64_t bytes;
  std::int64_t depth;
  std::int64_t span;
  std::int64_t columns;
  std::int64_t panel_rows;  ///< The total rows of all the panels in shared memory.
};

/// Fills the slots of a skeleton.
class CudaSkeleton {
 public:
  /// `names` are this kernel's own buffers, which follow the operands that every kernel has.
  CudaSkeleton(Sweep sweep, const Node& node, const CustomLayout& layout,
               const std::vector<std::string>& names)
      : layout_(layout),
        extents_(layout.operands[operand::q].shape, layout.operands[operand::v].shape),
        axes_(head_axes(layout.operands[operand::q].shape, extents_)),
        factors_(static_cast<DType>(node.attributes.words[1])),
        real_(scores_dtype(factors_)),
        has_mask_(Settings::of(node).has_mask),
        cuts_(extents_, factors_, sweep, has_mask_),
        kernel_{.skeleton = template_text(
                    text("cuda/attention/{}.cu", sweep_names.at(static_cast<std::size_t>(sweep)))),
                .helpers = {{"run"}, {"keep_blocks"}, {"combine"}, {"tensor_cores"}}} {
    kernel_.buffers.assign(operand_names.begin(), operand_names.end());
    kernel_.buffers.insert(kernel_.buffers.end(), names.begin(), names.end());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      number(text("extent{}", axis), axes_[axis]);
    number("L", extents_.queries);
    number("S", extents_.keys);

    for (std::size_t index = 0; index < kernel_.buffers.size(); ++index) {
      if (index > operand::mask && index < operand::count) continue;
      kernel_.slots[kernel_.buffers[index]] =
          index == operand::mask && !has_mask_ ? "Nothing{}" : matrix(index);
    }
    kernel_.slots["head"] = head(node.attributes.dims);
    kernel_.slots["shared"] = shared_text();
    add_functions();
  }

  const Extents& extents() const { return extents_; }
  bool wants(std::size_t result) const { return layout_.results[result].has_value(); }

  /// Returns the kernel. Its results have `heads` heads, each with `length` rows of `size`
  /// elements.
  CustomKernel finish(std::int64_t heads, std::int64_t length, std::int64_t size) && {
    const std::int64_t blocks = divide_up(length, Cuts::rows);
    const std::int64_t parts = divide_up(size, cuts_.span);
    number("blocks", blocks);
    kernel_.slots["parts"] = text("{}", parts);
    const std::int64_t bits_and_states = cuts_.columns * (Cuts::rows / 8 + state_lines * 8);
    kernel_.geometry = {
        .tiles = element_count({heads, blocks, parts}),
        .scratch_bytes = static_cast<std::size_t>(
            divide_up(cuts_.panel_rows * cuts_.pitch() * cuts_.bytes + bits_and_states, 64) * 64),
        .threads = {Cuts::threads, 1, 1}};
    return std::move(kernel_);
  }

 private:
  std::string number(const std::string& name, std::int64_t value) {
    kernel_.numbers.push_back({name, value});
    return name;
  }

  /// An expression for the offset of head `index`, in a buffer or a mask stream with these strides.
  std::string offset(std::string_view name, const Strides& strides, bool of_groups = false) {
    const Strides split =
        head_strides(axes_, without_last(strides, strides.size() + 1 - axes_.size()), of_groups);
    std::string call = "head_offset(index";
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      call += text(", extent{}, {}", axis, number(text("{}_stride{}", name, axis), split[axis]));
    }
    return call + ")";
  }

  /// An expression for head `index` of a buffer.
  std::string matrix(std::size_t buffer) {
    const std::size_t operands = layout_.operands.size();
    const bool is_result = buffer >= operands;
    const std::optional<Placement> placement =
        is_result ? layout_.results[buffer - operands] : layout_.operands[buffer];
    if (!placement) return "Nothing{}";
    const auto& [dtype, shape, strides] = *placement;
    const std::string& name = kernel_.buffers[buffer];
    const std::size_t heads = axes_.size() - 1;
    const std::string start = offset(name, strides, shape[heads - 1] == axes_[heads - 1]);
    const std::string row = number(name + "_row", strides[heads]);
    const std::string column = number(name + "_column", strides[heads + 1]);
    return text("Matrix<{}{}, {}, {}>{{{} + {}, {}, {}}}", is_result ? "" : "const ",
                cuda_type(dtype), transfer(dtype, is_result), dtype == factors_, name, start, row,
                column);
  }

  /// An expression for the `Head` with number `index`.
  std::string head(const Strides& stream) {
    const auto address = [&](std::size_t which) {
      const std::string_view name = operand_names.at(which);
      return text("{} + {}", name, offset(name, layout_.operands[which].strides));
    };
    const auto value = [&](std::size_t which) { return text("*({})", address(which)); };
    const std::string key = address(operand::key);
    const std::string word = number("key_word", layout_.operands[operand::key].strides.back());
    const std::vector<std::string> fields{
        kernel_.slots["mask"],
        "L, S",
        value(operand::diagonal),
        value(operand::scale),
        value(operand::gain),
        text("*({})", key),
        text("({})[{}]", key, word),
        text("u64({})", value(operand::threshold)),
        text("u64({}) + u64({})", value(operand::start), offset("stream", stream)),
        text("u64({})", number("stream_row", stream.back()))};
    return text("make_head(\n    {})", join(fields, ",\n    "));
  }

  /// The function that reads or writes an element of `dtype`.
  std::string transfer(DType dtype, bool is_result) {
    std::string name = text("{}_{}", is_result ? "write" : "read", dtype);
    if (!transfers_.insert(name).second) return name;
    const Scalar real = storage_type(real_);
    add_function(name, {is_result ? real : storage_type(dtype)}, [&](Exprs x) {
      return is_result ? as_result(x[0], dtype) : converted(from_storage(x[0], dtype), real);
    });
    return name;
  }

  template <class Formula>
  void add_function(const std::string& name, const std::vector<Scalar>& operands, Formula formula) {
    kernel_.functions.emplace_back(name, 1, operands, formula);
  }

  void add_functions() {
    const Scalar real = storage_type(real_);
    const DType mask = layout_.operands[operand::mask].dtype;
    add_function("head_offset", std::vector(1 + 2 * axes_.size(), Scalar::i64), head_offset);
    add_function("to_element", {real}, [&](Exprs x) { return to_storage(x[0], factors_); });
    add_function("to_real", {storage_type(factors_)},
                 [&](Exprs x) { return from_storage(x[0], factors_); });
    add_function("add_term", {real, real, real}, [](Exprs x) { return fma(x[1], x[2], x[0]); });
    add_function("exact_weight", {real}, [](Exprs x) { return approximate_weight(x[0]); });
    add_function("reciprocal", {real}, [](Exprs x) { return reciprocal(x[0]); });
    add_function("masked", {real, real}, [&](Exprs x) { return masked(x[0], x[1], mask); });
  }

  std::string shared_text() const {
    Slots settings{{"real", std::string(cuda_type(real_))},
                   {"element", std::string(cuda_type(factors_))},
                   {"is_bfloat16", text("{}", factors_ == DType::bfloat16)}};
    const std::pair<const char*, std::int64_t> sizes[] = {
        {"key_size", extents_.key_size}, {"value_size", extents_.value_size},
        {"threads", Cuts::threads},      {"rows", Cuts::rows},
        {"columns", cuts_.columns},      {"depth", cuts_.depth},
        {"pitch", cuts_.pitch()},        {"span", cuts_.span}};
    for (const auto& [name, size] : sizes) settings[name] = std::to_string(size);
    std::string lines = fill("cuda/attention/settings.cu", settings);
    for (const char* part : {"matrices", "products", "scores"}) {
      lines += template_text(text("cuda/attention/{}.cu", part));
    }
    return lines;
  }

  const CustomLayout& layout_;
  Extents extents_;
  Shape axes_;
  DType factors_;  ///< The dtype that matrices are rounded to before they are multiplied.
  DType real_;
  bool has_mask_;
  Cuts cuts_;
  std::set<std::string> transfers_;
  CustomKernel kernel_;
};

}  // namespace

CustomKernel forward_on_gpu(const Node& node, const CustomLayout& layout) {
  CudaSkeleton skeleton(Sweep::forward, node, layout, {"out"});
  const Extents n = skeleton.extents();
  return std::move(skeleton).finish(n.heads, n.queries, n.value_size);
}

CustomKernel by_queries_on_gpu(const Node& node, const CustomLayout& layout) {
  CudaSkeleton skeleton(Sweep::by_queries, node, layout, {"dout", "dq", "dmask", "states"});
  const Extents n = skeleton.extents();
  const std::int64_t size = skeleton.wants(0) ? n.key_size : 1;
  return std::move(skeleton).finish(n.heads, n.queries, size);
}

CustomKernel by_keys_on_gpu(const Node& node, const CustomLayout& layout) {
  CudaSkeleton skeleton(Sweep::by_keys, node, layout, {"dout", "states", "dk", "dv"});
  const Extents n = skeleton.extents();
  const std::int64_t size =
      std::max(skeleton.wants(0) ? n.key_size : 1, skeleton.wants(1) ? n.value_size : 1);
  return std::move(skeleton).finish(n.heads, n.keys, size);
}

}  // namespace dropjit::rules::sdpa
