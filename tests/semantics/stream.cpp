// Known answers for keys and masks. They pin version 1 of the stream, and must never change.

#include "support/stream.hpp"

#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Value;
using test::Bits;

struct MaskCase {
  std::string what;
  dj::Key key;
  double p;
  std::int64_t first;
  std::string keep;
};

std::vector<MaskCase> mask_cases() {
  return {
      {"key(42)",
       {0x000000000000002a, 0x0000000000000000},
       0.5,
       0,
       "000101100110010100010101011000001011011000101111"
       "100011110101011010111111010100000111100111001100"},
      {"key(42)",
       {0x000000000000002a, 0x0000000000000000},
       0.1,
       0,
       "011111111111111111111111111111011111111111111111"
       "111111111111111011111111011111111111111111111111"},
      {"member 1 of a 'different' batch",
       {0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e},
       0.5,
       0,
       "011111000101100111010111110110011101111011100001"
       "100100111110001101110010010101000101011000110010"},
      {"member (1, 2) of two nested 'different' batches",
       {0xaccc2b6500bc047c, 0x3bd51cf36ad5d851},
       0.3,
       0,
       "110011011110110101111001010110101111011000011011"
       "111111100111111001011111111011111010111111111111"},
      {"the counter's low word carries",
       {0x000000000000002a, 0x00000000fffffffd},
       0.5,
       0,
       "010011110101111011000101001010111000011000011000"
       "011010000000111000001100000000111110110101011101"},
      {"the counter wraps at 2^64",
       {0x000000000000002a, 0xfffffffffffffffb},
       0.5,
       0,
       "100100110101111010001101011000100100010000010110"
       "011001010001010101100000101101100010111110001111"},
      {"across index 2^31, starting inside a block",
       {0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e},
       0.5,
       2147483605,
       "010110011001110010010011110001000001001010001001"
       "100000000100100101011100010101111111100001011111"},
      {"across index 2^32",
       {0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e},
       0.5,
       4294967256,
       "100111000101100111001001100011111011000011011010"
       "011011011110011011100111110001001100100110010000"},
      {"across index 2^35",
       {0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e},
       0.9,
       34359738352,
       "001010000100000000000110100000000000000000000000"
       "000100000000000000000100000100000100000000000000"},
  };
}

Value drop(Value key, Value x, Value p) { return dj::dropout(key, x, p); }

constexpr dj::Randomness different = dj::Randomness::different;

}  // namespace

TEST_CASE("the tests' Philox gives Random123's known answers", "[stream][core]") {
  struct Case {
    test::Block counter;
    std::array<std::uint32_t, 2> key;
    test::Block output;
  };
  const std::vector<Case> cases = {
      {{0x00000000, 0x00000000, 0x00000000, 0x00000000},
       {0x00000000, 0x00000000},
       {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
      {{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff},
       {0xffffffff, 0xffffffff},
       {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
      {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
       {0xa4093822, 0x299f31d0},
       {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
  };
  for (const Case& known : cases) CHECK(test::philox(known.counter, known.key) == known.output);
  // A key can reach only the first case's counter, so only that case can check the library.
  CHECK(dj::fold_in(dj::key(0), 0) == dj::Key(0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c));
}

TEST_CASE("fold_in gives PyTorch's keys, on the host and in a kernel", "[stream][core]") {
  struct Case {
    dj::Key key;
    std::uint64_t data;
    dj::Key result;
  };
  const std::vector<Case> cases = {
      {{0x000000000000002a, 0x0000000000000000}, 0, {0x77f5493b9ceaf053, 0x5742b3d712bf50ad}},
      {{0x000000000000002a, 0x0000000000000000}, 1, {0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e}},
      {{0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e}, 5, {0x9102160c990535ae, 0x21ea163cbb922e9c}},
      {{0x53ba6cfdfcdb2127, 0x744e06fb838f5a6e},
       1099511627776,
       {0x808c71d5b2921a2a, 0x9ce98070df1c29c4}},
      {{0x0000000000000007, 0xffffffffffffffff}, 3, {0x0229fbb4018e23c0, 0xd94320a7cec27c6a}},
  };
  for (const auto& [key, data, result] : cases) {
    CHECK(dj::fold_in(key, data) == result);
    CHECK(test::folded(key, data) == result);
    const dj::Tensor traced =
        test::run([](Value k, Value d) { return dj::fold_in(k, d); }, {key, data});
    CHECK(test::bits(traced) == Bits{result.seed(), result.offset()});
  }
}

TEST_CASE("split folds in each index", "[stream][core]") {
  const dj::Key key(7, 0xfffffffffffffff0);
  Bits expected;
  for (int i = 0; i < 37; ++i) {
    expected.insert(expected.end(), {test::folded(key, i).seed(), test::folded(key, i).offset()});
  }
  CHECK(test::bits(dj::split(key, 37)) == expected);
  CHECK(dj::split(key, 37)[36] == test::folded(key, 36));
  CHECK(test::bits(test::run([](Value k) { return dj::split(k, 37); }, {key})) == expected);
  CHECK(dj::key(-1) == dj::Key(0xffffffffffffffff, 0));
}

TEST_CASE("masks equal the known answers", "[stream][core]") {
  for (const MaskCase& known : mask_cases()) {
    INFO(known.what);
    CHECK(test::stream(known.key, known.p, 96, known.first) == known.keep);
    const auto window = [&](Value key, Value x) {
      return dj::dropout(key, x, known.p,
                         {.global_shape = {{std::int64_t{1} << 40}}, .offset = {{known.first}}});
    };
    CHECK(test::pattern(test::run(window, {known.key, test::full({96}, 1)})) == known.keep);
    if (known.first != 0) continue;
    CHECK(test::pattern(test::run(drop, {known.key, test::full({96}, 1), known.p})) == known.keep);
    // With a p for each element, every lane runs Philox for itself.
    const dj::Tensor each = test::full({96}, known.p, dj::DType::float64);
    CHECK(test::pattern(test::run(drop, {known.key, test::full({96}, 1), each})) == known.keep);
  }
}

TEST_CASE("members of batches get the known answers", "[stream][core]") {
  const dj::VmapOptions options{.in_dims = {dj::unbatched, 0, dj::unbatched},
                                .randomness = different};
  const dj::Tensor once =
      test::run(dj::vmap(drop, options), {dj::key(42), test::full({2, 96}, 1), 0.5});
  CHECK(test::pattern(test::member(once, 1)) == mask_cases()[2].keep);

  const dj::Tensor twice = test::run(dj::vmap(dj::vmap(drop, options), options),
                                     {dj::key(42), test::full({2, 3, 96}, 1), 0.3});
  CHECK(test::pattern(test::member(test::member(twice, 1), 2)) == mask_cases()[3].keep);
}

TEST_CASE("a mask is the stream across tiles, strips and rows of any width", "[stream]") {
  const dj::Key key(0x0123456789abcdef, 0xffffff00);
  // The bias stops the rows from being merged, so a row can start anywhere in a Philox block.
  const auto biased = [](Value k, Value x, Value bias) { return dj::dropout(k, x + bias, 0.3); };
  for (const dj::Shape& shape : {dj::Shape{3, 40001}, {70, 197}, {9, 1032}, {500, 3}}) {
    INFO(dj::to_string(shape));
    const dj::Tensor y = test::run(biased, {key, test::full(shape, 1), test::full({shape[1]}, 1)});
    CHECK((test::pattern(y) == test::stream(key, 0.3, y.size())));
  }
}

TEST_CASE("the threshold is exact to one part in 2^32", "[stream]") {
  const dj::Key key = dj::key(3);
  const dj::Tensor ones = test::full({1}, 1);
  const double draw = test::block(key, 0, 1)[0];
  CHECK(test::pattern(test::run(drop, {key, ones, draw * 0x1p-32})) == "1");
  CHECK(test::pattern(test::run(drop, {key, ones, (draw + 0.49) * 0x1p-32})) == "1");
  CHECK(test::pattern(test::run(drop, {key, ones, (draw + 0.5) * 0x1p-32})) == "0");

  const auto mask = [](Value k, Value x, Value p) { return dj::native_dropout(k, x, p).second; };
  CHECK(test::pattern(test::run(mask, {key, test::full({200}, 1), 1.0})) == std::string(200, '0'));
  CHECK(test::pattern(test::run(mask, {key, test::full({200}, 1), 0.0})) == std::string(200, '1'));
}
