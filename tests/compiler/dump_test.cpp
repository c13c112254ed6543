#include "compiler/planned.hpp"
#include "compiler/product.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Representation;
using dj::Value;
using test::shaped;

/// The dump with a newline in front, since the expected raw strings start with one.
std::string dump_of(Representation representation, const dj::Function& function,
                    dj::Arguments arguments) {
  return "\n" + test::runtime().jit(function).dump(representation, arguments);
}

Value biased_sum(const Value& x, const Value& bias) {
  exp(x);  // Dead.
  return sum(x + bias, 0);
}

}  // namespace

TEST_CASE("A graph is dumped without its dead nodes") {
  CHECK(dump_of(Representation::graph, biased_sum, {shaped({4, 8}), shaped({8})}) == R"(
%0 = input 0 : float32 [4, 8]
%1 = input 1 : float32 [8]
%3 = broadcast_to %1 : float32 [4, 8]
%4 = add %0, %3 : float32 [4, 8]
%5 = sum [0] %4 : float32 [1, 8]
%6 = reshape %5 : float32 [8]
return %6
)");
  const auto drop = [](const Value& x) { return dropout(dj::Key(3, 4), x * -2, 0.25); };
  const std::string numbers = dump_of(Representation::graph, drop, {shaped({8})});
  for (const char* line :
       {"= parameter key=(3, 4) : uint64 []\n", "= parameter p=0.25 : float64 number\n",
        "= constant -2 : int64 number\n"}) {
    CHECK_THAT(numbers, ContainsSubstring(line));
  }
}

TEST_CASE("A plan is dumped with the offset of each access") {
  CHECK(dump_of(Representation::plan, biased_sum, {shaped({2000, 16}), shaped({16})}) == R"(
temporary 0: float32 [2, 16], in bytes 0 to 128
kernel 1: over [2000, 16], blocks along axis 0
  batch 1, rows 2000, columns 16, tiles 2
  %0 = load argument 0 at 0 + [16, 1] : float32
  %1 = load argument 1 at 0 + [0, 1] : float32
  %2 = add %0, %1 : float32
  store temporary 0 at 0 + [16, 1] = sum %2
kernel 2: over [2, 16], blocks along axis 0
  batch 1, rows 2, columns 16, tiles 1
  %0 = load temporary 0 at 0 + [16, 1] : float32
  store result 0 at 0 + [0, 1] = sum %0
)");
}

TEST_CASE("The kernel IR is dumped under its rates and passes") {
  const auto centre = [](const Value& x) { return x - sum(x, -1, true); };
  CHECK(dump_of(Representation::kernel_ir, centre, {shaped({4, 8})}) == R"(
kernel 1
buffer argument0: f32, at word 0
buffer output0: f32, at word 1
tiles: 1, each of rows 0 to 4 and columns 0 to 8
for each row:
  %4 = row : i64                               row
  %5 = multiply %4, 8 : i64                    argument0_at
for each element:
  %6 = ramp %5, 1 : i64                        argument0_at
  %7 = load argument0, %6 : f32                argument0
for each row, after pass 1:
  %9 = reduce add, %7, 0 : f32                 sum
for each element, after pass 1:
  %10 = subtract %7, %9 : f32                  subtract
store output0[%6] = %10
)");
}

TEST_CASE("A joint primitive is in every dump") {
  const auto dump = [](Representation representation) {
    return dump_of(representation, test::silu_of_product, {shaped({1, 2, 3}), shaped({1, 3, 4})});
  };
  CHECK_THAT(dump(Representation::graph),
             ContainsSubstring("%2 = product %0, %1\n%3 = result [0] %2 : float32 [1, 2, 4]\n"));
  CHECK_THAT(
      dump(Representation::plan),
      ContainsSubstring("kernel 1: custom product\n  tiles 2, threads 32 x 1, scratch 64\n"));
  CHECK_THAT(dump(Representation::kernel_ir), ContainsSubstring("number terms: 3\n"));
  CHECK_THAT(dump(Representation::kernel_ir),
             ContainsSubstring("function add_term(f32, f32, f32):\n"));
}

TEST_CASE("A representation that does not exist is refused") {
  CHECK_THROWS_WITH(dump_of(static_cast<Representation>(9), dj::exp, {shaped({8})}),
                    "dump: there is no representation number 9");
}

TEST_CASE("NVRTC compiles custom kernels", "[.][nvrtc]") {
  const auto both = [](const Value& keys, const Value& a, const Value& b) {
    return std::pair(test::words_of_keys(keys),
                     test::silu_of_product(to(a, dj::DType::bfloat16), to(b, dj::DType::float16)));
  };
  for (const dj::Specialize specialize : {dj::Specialize::always, dj::Specialize::never}) {
    const std::vector<dj::KernelImage> images =
        test::runtime()
            .jit(both, {.specialize = specialize})
            .build({split(dj::key(1), 3), shaped({1, 2, 16384}), shaped({1, 16384, 4})},
                   dj::Target::cuda("sm_90"));
    const auto is_custom = [](const dj::KernelImage& image) {
      return image.source.find("run_tile") != std::string::npos &&
             image.binary.starts_with("\177ELF");
    };
    CHECK(std::ranges::count_if(images, is_custom) == 2);
  }
}
