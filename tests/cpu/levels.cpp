// Results do not depend on the instruction set, the vector width or the number of threads.

#include <atomic>
#include <map>
#include <thread>

#include "cpu/levels.hpp"
#include "reference/casts.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

using namespace reference;
using test::baseline;
using test::CpuLevel;

}  // namespace

TEST_CASE("Every operation compiles for every level, and gives the same bits on each") {
  const DType dtype = GENERATE(from_range(number_dtypes.begin(), number_dtypes.end()));
  const Case drawn = GENERATE_COPY(from_range(every_operation(dtype)));
  const dj::Function function = traced(drawn.program);
  const Placement placement(drawn.arguments);
  INFO(describe(drawn));

  Arrays expected;
  for (const CpuLevel& level : test::compilable_levels()) {
    INFO(level.name);
    const std::vector<dj::KernelImage> images =
        test::runtime().jit(function).build(placement.arguments(), dj::Target::cpu(level.name));
    REQUIRE_FALSE(images.empty());
    for (const dj::KernelImage& image : images) {
      REQUIRE(image.binary.starts_with("\177ELF"));
      CHECK(static_cast<unsigned char>(image.binary[18]) == level.machine);
    }
    if (!can_run(level)) {
      CHECK_THROWS_WITH(dj::Runtime({.cpu = level.name}), ContainsSubstring("cannot run"));
      continue;
    }
    const Arrays results = placement.call(dj::Runtime({.cpu = level.name}).jit(function));
    CHECK(mismatch(expected.empty() ? evaluate(drawn) : expected, results) == no_mismatch);
    expected = results;
  }
  CHECK_FALSE(expected.empty());  // Some level has run.
}

// This only compiles kernels, so it needs LLVM's x86-64 back end and no such processor.
#if defined(__x86_64__) || defined(DROPJIT_CROSS_TARGETS)
TEST_CASE("A row's ragged end takes masked vectors, and not a branch for each lane") {
  const dj::Compiled add = test::runtime().jit([](dj::Value a, dj::Value b) { return a + b; });
  const auto code_bytes = [&](std::int64_t size) {
    const dj::Tensor x = test::full({size}, 1);
    return add.build({x, x}, dj::Target::cpu("x86-64-v4")).at(0).binary.size();
  };
  // With LLVM 19 the end adds about 650 bytes, and lane by lane 2,250.
  CHECK(code_bytes(100'003) < code_bytes(100'000) + 1300);
}
#endif

TEST_CASE("A kernel's text names its loops, and has none of the templates' notation") {
  const dj::Compiled softmax = test::runtime().jit(
      [](dj::Value key, dj::Value x) { return dj::dropout(key, dj::softmax(x), 0.5); });
  const auto text_for = [&](const dj::Shape& shape) {
    return softmax.source({dj::key(1), test::full(shape, 1)}, dj::Target::cpu("x86-64-v4")).at(0);
  };
  const std::string long_rows = text_for({64, 3001});
  const std::string short_rows = text_for({64, 40});
  CHECK_THAT(long_rows, ContainsSubstring("%block.pass1 = phi") &&
                            ContainsSubstring("%strip.pass3 = phi") &&
                            ContainsSubstring("%column.pass3.ragged = phi"));
  CHECK_THAT(short_rows, ContainsSubstring("%group = phi") && ContainsSubstring("%band = phi"));
  for (const char* notation : {"${", ";;", ".ll#", "expand ", " for %"}) {
    CHECK_THAT(long_rows + short_rows, !ContainsSubstring(notation));
  }
}

TEST_CASE("Each short row gets its own boolean from the reductions of its band") {
  const auto flip = [](dj::Value x) { return dj::where(dj::sum(x, {-1}, true) > 0, x, -x); };
  constexpr std::int64_t rows = 37;
  test::Numbers input;
  test::Numbers expected;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const double element : {1, 2, 3}) {
      input.push_back(row % 3 == 0 ? -element : element);
      expected.push_back(element);
    }
  }
  const dj::Tensor x = test::tensor({rows, 3}, input);
  for (const dj::Runtime& runtime : {test::runtime(), dj::Runtime({.cpu = baseline()})}) {
    const dj::Compiled compiled = runtime.jit(flip);
    CHECK_THAT(compiled.source({x}).at(0), ContainsSubstring(".of_band = alloca"));
    CHECK(test::values(compiled(x)[0]) == expected);
  }
}

TEST_CASE("The programs of every operation leave none out") {
  std::map<std::string_view, int> uses;
  for (const DType dtype : number_dtypes) {
    for (const Case& part : every_operation(dtype)) {
      for (const std::size_t output : part.program.outputs)
        ++uses[part.program.steps[output].operation->name];
    }
  }
  CHECK(uses.size() == catalogue().size());
}

TEST_CASE("The lowest level casts 16-bit floats without instructions for them") {
  const DType from = GENERATE(DType::float16, DType::bfloat16, DType::float32, DType::float64);
  INFO("from " << to_string(from));
  CHECK(cast_mismatch(dj::Runtime({.cpu = baseline()}), from) == no_mismatch);
}

TEST_CASE("Threads and vector width change no bit of a drawn program", "[laws]") {
  std::atomic<int> shared_launches = 0;
  const auto on_threads = [&](int count, const std::function<void(int)>& task) {
    ++shared_launches;
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(task, index);
  };
  const dj::Runtime narrow({.threads = 1, .cpu = baseline()});
  const dj::Runtime wide({.threads = 5, .parallel_for = on_threads});

  for_each_seed(4, [&](std::uint64_t seed) {
    Random random(seed);
    const Case drawn = draw_case(random, {.operations = 4, .elements = 210'000});
    Placement placement(drawn.arguments, &random);
    const dj::Compiled compiled = wide.jit(traced(drawn.program));
    const Arrays expected = placement.call(narrow.jit(traced(drawn.program)));
    placement.give_outputs(compiled, random);
    INFO("DROPJIT_TEST_SEED=" << seed << '\n' << describe(drawn) << '\n' << placement.describe());
    CHECK(mismatch(expected, placement.call(compiled)) == no_mismatch);
    CHECK(placement.intact());
  });
  CHECK(shared_launches > 0);
}

TEST_CASE("A comparison with a lone float16 compiles for every level") {
  const dj::Compiled less = test::runtime().jit([](dj::Value a, dj::Value b) { return a < b; });
  const dj::Tensor one = test::full({}, 1, DType::float16);
  const dj::Tensor many = test::full({64}, 2, DType::float16);
  for (const CpuLevel& level : test::compilable_levels()) {
    INFO(level.name);
    CHECK(less.build({one, many}, dj::Target::cpu(level.name)).at(0).binary.starts_with("\177ELF"));
  }
}
