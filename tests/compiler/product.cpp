#include "compiler/product.hpp"

#include "jit/emit/storage.hpp"
#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/approximations.hpp"

namespace test {
namespace {

using namespace dropjit::jit;
using dj::Value;
using dj::Values;

// A tile is one row of one member. It first copies that row of `a` to its scratch.

constexpr std::string_view product_llvm = R"(
define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  %sum = alloca float
  %member = udiv i64 %tile, %rows
  %row = urem i64 %tile, %rows
  for %i from 0 to %terms by 1 {
    %a.at = call i64 @offset(i64 %member, i64 %a_0, i64 %row, i64 %a_1, i64 %i, i64 %a_2)
    %a.address = getelementptr ${a}, ptr %a, i64 %a.at
    %a.stored = load ${a}, ptr %a.address
    %a.value = call float @read_a(${a} %a.stored)
    %copy.address = getelementptr float, ptr %scratch, i64 %i
    store float %a.value, ptr %copy.address
  }
  for %column from 0 to %columns by 1 {
    store float 0.0, ptr %sum
    for %k from 0 to %terms by 1 {
      %left.address = getelementptr float, ptr %scratch, i64 %k
      %left = load float, ptr %left.address
      %b.at = call i64 @offset(i64 %member, i64 %b_0, i64 %k, i64 %b_1, i64 %column, i64 %b_2)
      %b.address = getelementptr ${b}, ptr %b, i64 %b.at
      %b.stored = load ${b}, ptr %b.address
      %before = load float, ptr %sum
      %after = call float @add_term(float %before, float %left, ${b} %b.stored)
      store float %after, ptr %sum
    }
    %total = load float, ptr %sum
    ${stores}
  }
  ret void
})";

constexpr std::string_view store_llvm = R"(
%${r}.at = call i64 @offset(i64 %member, i64 %${r}_0, i64 %row, i64 %${r}_1, i64 %column, i64 %${r}_2)
%${r}.address = getelementptr ${type}, ptr %${r}, i64 %${r}.at
%${r}.value = call ${type} @make_${r}(float %total)
store ${type} %${r}.value, ptr %${r}.address)";

constexpr std::string_view product_cuda = R"(
__device__ void run_tile(i64 tile, u8* scratch, ${parameters}) {
  const i64 member = tile / rows;
  const i64 row = tile % rows;
  f32* const left = reinterpret_cast<f32*>(scratch);
  for (i64 i = threadIdx.x; i < terms; i += blockDim.x) {
    left[i] = read_a(a[offset(member, a_0, row, a_1, i, a_2)]);
  }
  __syncthreads();
  for (i64 column = threadIdx.x; column < columns; column += blockDim.x) {
    f32 total = 0;
    for (i64 k = 0; k < terms; ++k) {
      total = add_term(total, left[k], b[offset(member, b_0, k, b_1, column, b_2)]);
    }
    ${stores}
  }
})";

constexpr std::string_view store_cuda =
    "${r}[offset(member, ${r}_0, row, ${r}_1, column, ${r}_2)] = make_${r}(total);";

std::string llvm_type(dj::DType dtype) { return is_half(dtype) ? "i16" : "float"; }

void add_strides(CustomKernel& kernel, std::string_view name, const Placement& placement) {
  for (std::size_t axis = 0; axis < placement.strides.size(); ++axis) {
    kernel.numbers.push_back({text("{}_{}", name, axis), placement.strides[axis]});
  }
}

CustomKernel product_kernel(const CustomLayout& layout, std::string_view skeleton,
                            std::string_view store) {
  using Operands = std::span<const Expr>;
  const Placement& a = layout.operands[0];
  const Placement& b = layout.operands[1];
  const std::int64_t terms = a.shape[2];
  const std::int64_t tiles = a.shape[0] * a.shape[1];
  CustomKernel kernel{
      .skeleton = skeleton,
      .slots = {{"a", llvm_type(a.dtype)}, {"b", llvm_type(b.dtype)}},
      .buffers = {"a", "b", "y", "z"},
      .numbers = {{"rows", a.shape[1]}, {"terms", terms}, {"columns", b.shape[2]}},
      .geometry = {.tiles = tiles,
                   .work = tiles * terms * b.shape[2],
                   .scratch_bytes = static_cast<std::size_t>(divide_up(terms, 16) * 64),
                   .threads = {terms > 1000 ? 1024U : 32U, 1, 1}}};
  add_strides(kernel, "a", a);
  add_strides(kernel, "b", b);
  kernel.functions = {
      {"offset", 1, std::vector(6, Scalar::i64),
       [](Operands x) { return x[0] * x[1] + x[2] * x[3] + x[4] * x[5]; }},
      {"read_a",
       1,
       {storage_type(a.dtype)},
       [&](Operands x) { return from_storage(x[0], a.dtype); }},
      {"add_term", 1, {Scalar::f32, Scalar::f32, storage_type(b.dtype)}, [&](Operands x) {
         return x[0] + x[1] * from_storage(x[2], b.dtype);
       }}};

  for (const bool is_y : {true, false}) {
    const std::optional<Placement>& result = layout.results[is_y ? 0 : 1];
    if (!result) continue;
    const std::string name = is_y ? "y" : "z";
    add_strides(kernel, name, *result);
    kernel.slots["stores"] +=
        fill_text("store", store, {{"r", name}, {"type", llvm_type(result->dtype)}});
    kernel.functions.emplace_back("make_" + name, 1, std::vector{Scalar::f32}, [&](Operands x) {
      return to_storage(is_y ? x[0] * dropjit::rules::approximate_sigmoid(x[0]) : x[0],
                        result->dtype);
    });
  }
  return kernel;
}

/// `silu(a @ b)` and `a @ b`.
Values apply_product(const Primitive& primitive, const Value& a, const Value& b) {
  const Type type{a.dtype(), {a.shape()[0], a.shape()[1], b.shape()[2]}};
  return record_joint(primitive, {type, type}, {a, b});
}

Value plain_product(const Value& a, const Value& b) {
  return sum(reshape(a, inserted(a.shape(), 3, 1)) * reshape(b, inserted(b.shape(), 1, 1)), 2);
}

Value transposed(const Value& x) { return permute(x, {0, 2, 1}); }

Value plus(const Value& a, const Value& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return a + b;
}

Value slope_of_silu(const Value& z) { return sigmoid(z) * (1 + z * (1 - sigmoid(z))); }

/// A batching rule that merges the batch axis into the first axis of each operand.
std::vector<Batched> batch_in_first_axis(const Node& node, std::span<const Batched> operands,
                                         std::int64_t size,
                                         Values (*apply)(const Primitive&, const Values&)) {
  Values merged;
  std::int64_t first = 0;
  for (const auto& [value, batched] : operands) {
    const Value stacked = batched ? value : broadcast_to(value, inserted(value.shape(), 0, size));
    dj::Shape shape = removed(stacked.shape(), 0);
    first = std::exchange(shape[0], shape[0] * size);
    merged.push_back(reshape(stacked, shape));
  }
  std::vector<Batched> results;
  for (const Value& result : apply(*node.primitive, merged)) {
    dj::Shape shape = inserted(result.shape(), 0, size);
    shape[1] = first;
    results.push_back({reshape(result, shape), true});
  }
  return results;
}

constexpr JointRules expanded_rules{
    .batch =
        [](const Node& node, std::span<const Batched> x, std::int64_t size) {
          return batch_in_first_axis(node, x, size,
                                     [](const Primitive& primitive, const Values& merged) {
                                       return apply_product(primitive, merged[0], merged[1]);
                                     });
        },
    .jvp =
        [](const JointApplication& at, std::span<const Value> d) {
          const auto product = [&](const Value& a, const Value& b) {
            return a.defined() && b.defined() ? apply_product(*at.node.primitive, a, b)[1]
                                              : Value();
          };
          const Value dz = plus(product(d[0], at.operands[1]), product(at.operands[0], d[1]));
          return Values{dz * slope_of_silu(at.results[1]), dz};
        },
    .vjp =
        [](const JointApplication& at, std::span<const Value> d, const std::vector<bool>& wanted) {
          const Primitive& primitive = *at.node.primitive;
          const Value dz =
              plus(d[0].defined() ? d[0] * slope_of_silu(at.results[1]) : Value(), d[1]);
          return Values{
              wanted[0] ? apply_product(primitive, dz, transposed(at.operands[1]))[1] : Value(),
              wanted[1] ? apply_product(primitive, transposed(at.operands[0]), dz)[1] : Value()};
        },
    .expand =
        [](const Node&, std::span<const Value> x, const Hardware&) {
          const Value z = plain_product(x[0], x[1]);
          return Values{silu(z), z};
        },
};

constexpr JointRules product_rules{
    .batch = expanded_rules.batch,
    .jvp = expanded_rules.jvp,
    .vjp = expanded_rules.vjp,
    .cpu_kernel =
        [](const Node&, const CustomLayout& layout) {
          return product_kernel(layout, product_llvm, store_llvm);
        },
    .cuda_kernel =
        [](const Node&, const CustomLayout& layout) {
          return product_kernel(layout, product_cuda, store_cuda);
        },
};

constexpr Primitive product_primitive{
    .name = "product", .family = Family::joint, .joint = &product_rules};
constexpr Primitive expanded_primitive{
    .name = "product", .family = Family::joint, .joint = &expanded_rules};

// A tile is one key. On a CPU its two words go through a function as one vector.

constexpr std::string_view words_llvm = R"(
define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  %seed.at = mul i64 %tile, %keys_0
  %offset.at = add i64 %seed.at, %keys_1
  %seed.address = getelementptr i64, ptr %keys, i64 %seed.at
  %offset.address = getelementptr i64, ptr %keys, i64 %offset.at
  %seed = load i64, ptr %seed.address
  %offset = load i64, ptr %offset.address
  %half = insertelement <${lanes} x i64> zeroinitializer, i64 %seed, i64 0
  %both = insertelement <${lanes} x i64> %half, i64 %offset, i64 1
  %raised = call <${lanes} x i64> @plus_one(<${lanes} x i64> %both)
  %first = extractelement <${lanes} x i64> %raised, i64 0
  %second = extractelement <${lanes} x i64> %raised, i64 1
  %first.at = mul i64 %tile, %seeds_0
  %second.at = mul i64 %tile, %offsets_0
  %first.address = getelementptr i64, ptr %seeds, i64 %first.at
  %second.address = getelementptr i64, ptr %offsets, i64 %second.at
  store i64 %first, ptr %first.address
  store i64 %second, ptr %second.address
  %seed.one = bitcast i64 %seed to <1 x i64>
  %offset.one = bitcast i64 %offset to <1 x i64>
  %kept = call <1 x i64> @keep_block.x1(<1 x i64> %seed.one, <1 x i64> %offset.one, <1 x i64> splat (i64 2147483648))
  %mask.at = mul i64 %tile, %masks_0
  %mask.address = getelementptr i64, ptr %masks, i64 %mask.at
  store <1 x i64> %kept, ptr %mask.address
  ret void
})";

constexpr std::string_view words_cuda = R"(
__device__ void run_tile(i64 tile, u8*, ${parameters}) {
  seeds[tile * seeds_0] = plus_one(keys[tile * keys_0]);
  offsets[tile * offsets_0] = plus_one(keys[tile * keys_0 + keys_1]);
  masks[tile * masks_0] = keep_block(keys[tile * keys_0], keys[tile * keys_0 + keys_1], 1ull << 31);
})";

CustomKernel words_kernel(const CustomLayout& layout, std::string_view skeleton) {
  CustomKernel kernel{.skeleton = skeleton,
                      .slots = {{"lanes", text("{}", layout.lanes)}},
                      .buffers = {"keys", "seeds", "offsets", "masks"},
                      .functions = {{"plus_one",
                                     layout.lanes,
                                     {Scalar::u64},
                                     [](std::span<const Expr> x) { return x[0] + 1; }}},
                      .helpers = {{"keep_block"}},
                      .geometry = {.tiles = layout.operands[0].shape[0]}};
  add_strides(kernel, "keys", layout.operands[0]);
  add_strides(kernel, "seeds", layout.results[0].value());
  add_strides(kernel, "offsets", layout.results[1].value());
  add_strides(kernel, "masks", layout.results[2].value());
  return kernel;
}

Values apply_words(const Primitive& primitive, const Values& keys) {
  const Type type{dj::DType::int64, keys[0].shape()};
  return record_joint(primitive, {type, type, type}, keys, {.label = "words_of_keys"});
}

constexpr JointRules words_rules{
    .batch = [](const Node& node, std::span<const Batched> x,
                std::int64_t size) { return batch_in_first_axis(node, x, size, apply_words); },
    .jvp = nullptr,  // It has no floating-point operand.
    .vjp = nullptr,
    .cpu_kernel = [](const Node&,
                     const CustomLayout& layout) { return words_kernel(layout, words_llvm); },
    .cuda_kernel = [](const Node&,
                      const CustomLayout& layout) { return words_kernel(layout, words_cuda); },
};

constexpr Primitive words_primitive{
    .name = "words_of_keys", .family = Family::joint, .joint = &words_rules, .draws = true};

}  // namespace

Value silu_of_product(const Value& a, const Value& b) {
  return apply_product(product_primitive, a, b)[0];
}

Value expanded_silu_of_product(const Value& a, const Value& b) {
  return apply_product(expanded_primitive, a, b)[0];
}

Value plain_silu_of_product(const Value& a, const Value& b) { return silu(plain_product(a, b)); }

Values words_of_keys(const Value& keys) { return apply_words(words_primitive, {keys}); }

}  // namespace test
