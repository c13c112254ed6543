// Replays what fuzzing has found, in every build.

#include <dropjit/error.hpp>

#include <array>
#include <numeric>

#include "cache/scratch.hpp"
#include "fuzz/laws.hpp"

namespace dropjit::test {
namespace {

TEST_CASE("each finding of the fuzzer is refused as its first line says, or else obeys the laws") {
  constexpr std::string_view mark = "# refused: ";
  for (const auto& file : fs::directory_iterator(DROPJIT_FINDINGS)) {
    const std::string text = read_file(file.path());
    CAPTURE(file.path());
    if (text.starts_with(mark)) {
      const std::string cause = text.substr(mark.size(), text.find('\n') - mark.size());
      CHECK_THROWS_AS(load(text), ValueError);
      CHECK_THROWS_WITH(load(text), ContainsSubstring(cause));
      continue;
    }
    for (const fuzz::Use& use : fuzz::uses()) {
      CAPTURE(use.name);
      CHECK_NOTHROW(fuzz::check_laws(load(text), use));
    }
  }
}

TEST_CASE("the gradient of a bool mask is zero") {
  const Program program = load(read_file(DROPJIT_FINDINGS "/attention-gradient-of-bool.txt"));
  std::array<float, 30> x{};
  std::iota(x.begin(), x.end(), -15.0F);
  for (float& element : x) element /= 16;
  std::array<bool, 50> mask{};
  mask.fill(true);
  std::array<std::uint64_t, 4> keys{};
  const Tensor gradient =
      Runtime({.cache = {.disk = false}})
          .jit(program)(Tensor(x.data(), {2, 5, 3}), Tensor(mask.data(), {2, 5, 5}),
                        Tensor(keys.data(), DType::saved_key, {2, 2}));
  CHECK(std::count(gradient.data<float>(), gradient.data<float>() + 50, 0.0F) == 50);
}

}  // namespace
}  // namespace dropjit::test
