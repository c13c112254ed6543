// The quicker ways that only some kernels or processors take, against the plain ones.

#include <bit>
#include <cstring>

#include "cpu/levels.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Specialize;
using dj::Value;
using test::runtimes_to_try;

bool have_same_bytes(const dj::Tensor& a, const dj::Tensor& b) {
  return std::memcmp(a.data(), b.data(), a.size() * dj::size_of(a.dtype())) == 0;
}

/// Runs `function` on this machine's own level and on the lowest, which takes no shortcut.
void check_against_lowest_level(const dj::Function& function, const test::Bits& floats) {
  const dj::Tensor x =
      test::from_bits(dj::DType::float32, {static_cast<std::int64_t>(floats.size())}, floats);
  const dj::Runtime lowest({.cpu = test::baseline()});
  CHECK(test::bits(test::runtime().jit(function)(x)) == test::bits(lowest.jit(function)(x)));
}

}  // namespace

TEST_CASE("A large result is the same past the caches, at any address and in place") {
  // Whole cache lines, but not whole steps of four vectors. The last is not even whole vectors.
  const auto [dtype, columns] =
      GENERATE(table<dj::DType, std::int64_t>({{dj::DType::float32, 1056},
                                               {dj::DType::bfloat16, 1056},
                                               {dj::DType::float64, 1008},
                                               {dj::DType::float64, 1000}}));
  const auto bytes = static_cast<std::int64_t>(dj::size_of(dtype));
  const dj::Shape shape = {(17 << 20) / bytes / columns, columns};
  const dj::Tensor row = test::random({columns}, 1, dtype);
  const auto block = [](Value key, Value x, Value bias) {
    return dj::dropout(key, dj::gelu(x + bias), 0.3);
  };
  const dj::Compiled plain = test::runtime().jit(block, {.specialize = Specialize::never});
  const dj::Tensor rows = test::view(row, 0, shape, {0, 1});
  const dj::Tensor memory = dj::Tensor::empty(dtype, {rows.size() + 64});
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    const dj::Tensor x = plain(dj::key(1), rows, row);
    const dj::Tensor expected = plain(dj::key(2), x, row);
    const dj::Compiled compiled = runtime.jit(block, {.specialize = Specialize::always});
    for (const std::int64_t offset : {0, 1}) {
      std::memset(memory.data(), 0, memory.size() * bytes);
      const dj::Tensor y = test::view(memory, offset, shape, {columns, 1});
      compiled.into(y, dj::key(2), x, row);
      CHECK(have_same_bytes(y, expected));
      CHECK(test::bits(test::view(memory, offset + y.size(), {63}, {1})) == test::Bits(63));
    }
    compiled.into(x, dj::key(2), x, row);
    CHECK(have_same_bytes(x, expected));
  }
}

TEST_CASE("Only large results in whole cache lines go past the caches") {
  const auto streams = [](std::int64_t rows, std::int64_t columns) {
    const dj::Tensor bias = test::full({columns}, 1);
    const dj::Tensor x = dj::Tensor::empty(dj::DType::float32, {rows, columns});
    const dj::Compiled add = test::runtime().jit([](Value a, Value b) { return a + b; },
                                                 {.specialize = Specialize::always});
    return add.source({x, bias}, dj::Target::cpu("x86-64-v3")).at(0).find("!nontemporal") !=
           std::string::npos;
  };
  CHECK(streams(4000, 1056));
  CHECK_FALSE(streams(2000, 1056));
  CHECK_FALSE(streams(4000, 1060));
}

TEST_CASE("An exp has the same bits where it is subnormal, infinite or beyond") {
  test::Bits floats;
  for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32; bits += 0x10000)
    floats.push_back(bits);
  for (int step = 0; step < 30'000; ++step) {
    const float distance = static_cast<float>(step) / 1000;
    floats.insert(floats.end(), {std::bit_cast<std::uint32_t>(-85 - distance),
                                 std::bit_cast<std::uint32_t>(85 + distance)});
  }
  check_against_lowest_level([](Value x) { return dj::exp(x); }, floats);
}

TEST_CASE("A subnormal or a NaN in any lane of a vector is rounded to bfloat16 like the others") {
  test::Bits floats;
  for (const std::uint64_t rare : {0x00018000U, 0x807fffffU, 0x7f800001U, 0xffffffffU}) {
    for (int lane = 0; lane < 65; ++lane) {
      for (std::uint64_t other = 0; other < 64; ++other)
        floats.push_back(0x3f800000 + other * 0x4000);
      floats.push_back(rare);
    }
  }
  floats.insert(floats.end(), 64, 0x7f7fffff);
  check_against_lowest_level([](Value x) { return dj::to(x, dj::DType::bfloat16); }, floats);
}

TEST_CASE("A generic kernel transposes, and gives the bits of the row-major call") {
  const dj::Function function = GENERATE(
      as<dj::Function>(), [](Value x) { return x * 3; }, [](Value x) { return dj::softmax(x); });
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    const dj::Compiled compiled = runtime.jit(function, {.specialize = Specialize::never});
    for (const auto& [rows, columns] :
         {std::pair{2, 2}, {3, 700}, {16, 16}, {17, 33}, {150, 5}, {40, 1100}}) {
      CAPTURE(rows, columns);
      const dj::Tensor x = test::permuted(test::random({columns, rows}, 1), {1, 0});
      const dj::Tensor row_major = test::from_bits(x.dtype(), x.shape(), test::bits(x));
      const test::Bits expected = test::bits(compiled(row_major));
      CHECK(test::bits(compiled(x)) == expected);
      CHECK_THAT(compiled.source({x}).at(0), ContainsSubstring("; Transpose"));
      compiled.into(x, row_major);
      CHECK(test::bits(x) == expected);
    }
  }
}
