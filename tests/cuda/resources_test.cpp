// How well the kernels would use a GPU, as far as their plans and the real NVRTC can tell.

#include <nvrtc.h>

#include "architectures.hpp"
#include "gpu_cases.hpp"
#include "gpu_launches.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"

namespace dj = dropjit;
namespace cuda = dropjit::jit::cuda;
using dj::DType;
using dj::Tensor;
using dj::Value;
using gpu_cases::described;

namespace {

std::size_t count(std::string_view text, std::string_view part) {
  std::size_t found = 0;
  for (auto at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++found;
  return found;
}

/// The PTX of a kernel, and what ptxas says of it, under the library's own options.
struct Report {
  std::string ptx;
  std::string log;

  Report(const std::string& source, const std::string& architecture) {
    std::vector<std::string> options = cuda::nvrtc().options();
    options.insert(options.end(), {"--gpu-architecture=" + architecture, "--ptxas-options=-v"});
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());

    nvrtcProgram program = nullptr;
    nvrtcCreateProgram(&program, source.c_str(), "dropjit.cu", 0, nullptr, nullptr);
    nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
    std::size_t size = 0;
    nvrtcGetProgramLogSize(program, &size);
    log.resize(size);
    nvrtcGetProgramLog(program, log.data());
    nvrtcGetPTXSize(program, &size);
    ptx.resize(size);
    nvrtcGetPTX(program, ptx.data());
    nvrtcDestroyProgram(&program);
  }

  bool spills_nothing() const {
    const std::size_t functions = count(log, "bytes stack frame");
    return functions > 0 &&
           functions ==
               count(log, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads");
  }
};

using Sources = std::vector<std::string>;

Sources kernels_of(const dj::Function& function, dj::Arguments arguments,
                   dj::Specialize specialize = dj::Specialize::always) {
  return dj::Runtime()
      .jit(function, {.specialize = specialize})
      .source(arguments, dj::Target::cuda());
}

/// The kernels of causal attention and its gradients. A `padded` batch has a mask, and any lengths.
Sources attention_kernels(DType dtype, std::int64_t size, bool padded) {
  const auto both = [=](Value key, Value x, Value mask) {
    dj::AttentionOptions options{.is_causal = true};
    if (padded) options.mask = mask;
    const dj::Vjp attend = dj::vjp(
        [&](Value q, Value k, Value v) { return dj::attention(key, q, k, v, 0.1, options); }, x, x,
        x);
    return std::pair(attend.outputs, attend.pullback(x));
  };
  return kernels_of(both,
                    {dj::key(1), described(dtype, {8, 16, 2048, size}),
                     described(DType::boolean, {8, 1, 2048, 2048})},
                    padded ? dj::Specialize::never : dj::Specialize::always);
}

/// Checks every kernel, and gives the PTX of each.
Sources check_no_spills(const Sources& sources, const std::string& architecture) {
  Sources ptx;
  for (const std::string& source : sources) {
    const Report report(source, architecture);
    CAPTURE(architecture, ptx.size(), report.log, source.substr(0, source.find("using")));
    CHECK(report.spills_nothing());
    CHECK(count(report.log, "warning") == 0);
    CHECK(count(report.ptx, "atom.") == 0);
    ptx.push_back(report.ptx);
  }
  return ptx;
}

/// How many calls that draw a mask are in the kernel's own text, not counting its helpers.
std::size_t draws(const std::string& source) {
  const std::string kernel = source.substr(source.find("dropjit_kernel"));
  return count(kernel, "keep_block(") + count(kernel, "keep_run(") + count(kernel, "keep_row<");
}

}  // namespace

TEST_CASE("the main kernels move 16 bytes at a time, and spill nothing") {
  const std::string architecture = GENERATE(from_range(architectures));
  const DType dtype = GENERATE(DType::float32, DType::bfloat16);
  const Tensor x = described(dtype, {32, 512, 768});
  const Tensor bias = described(dtype, {768});
  const auto require_fast = [&](const Sources& sources, std::size_t inputs) {
    const std::string ptx = check_no_spills(sources, architecture).at(0);
    const std::string& source = sources[0];
    CAPTURE(architecture, source.substr(0, source.find("using")));
    const std::size_t accesses = size_of(dtype) / 2;
    CHECK(count(ptx, "ld.global.v4") >= inputs * accesses);
    CHECK(count(ptx, "st.global.v4") >= accesses);
    CHECK(count(ptx, ".approx") + count(ptx, ".ftz") == 0);
    CHECK_THAT(source, ContainsSubstring("const i32 column"));
    // One Philox call for each eight elements.
    CHECK(draws(source) == 1);
    CHECK(count(source, "keep_block(") == 2);
  };

  const dj::Key key = dj::key(1);
  require_fast(kernels_of(programs::dropout, {key, x}), 1);
  require_fast(kernels_of(programs::block_backward, {key, x, bias, x}), 3);
  require_fast(kernels_of(programs::batched_attention(), {key, x, bias}), 2);
  require_fast(kernels_of(programs::attention_backward, {key, x, bias, x}), 3);
  require_fast(kernels_of(programs::batched_residual(true), {key, x, bias, x, bias, bias}), 5);
  require_fast(kernels_of(programs::residual_backward(true), {key, x, bias, x, bias, bias, x}), 5);
  const Sources block = kernels_of(programs::batched_block(), {key, x, bias, x});
  require_fast(block, 3);
  // The member's key is derived before the loops.
  CHECK(block[0].rfind("= philox(") > block[0].find("dropjit_kernel"));
  CHECK(block[0].rfind("= philox(") < block[0].find("for (", block[0].find("dropjit_kernel")));
}

TEST_CASE("no kernel of a backward spills, at small and large shapes") {
  using enum dj::Specialize;
  using Case = std::tuple<DType, dj::Shape, dj::Specialize>;
  const auto [dtype, shape, specialize] = GENERATE(
      Case(DType::bfloat16, {256, 512, 768}, always),
      Case(DType::bfloat16, {1, 4096, 1024}, always), Case(DType::float32, {8, 512, 768}, always),
      Case(DType::float32, {2, 5, 64}, always), Case(DType::float32, {8, 512, 768}, never));
  INFO(to_string(dtype) << " " << to_string(shape));
  const Tensor x = described(dtype, shape);
  const Tensor row = described(dtype, {shape[2]});
  const dj::Key key = dj::key(1);
  check_no_spills(kernels_of(programs::block_backward, {key, x, row, x}, specialize), "sm_90");
  check_no_spills(
      kernels_of(programs::residual_backward(true), {key, x, row, x, row, row, x}, specialize),
      "sm_90");
}

TEST_CASE("a row kernel spills nothing at any width, and draws once where it holds its row") {
  const std::int64_t width = GENERATE(197, 1024, 3001, 4096, 8192, 100'003);
  const Tensor x = described(DType::float32, {4, 1024, width});
  const Tensor row = described(DType::float32, {width});
  const Sources sources =
      kernels_of(programs::residual_backward(true), {dj::key(1), x, row, x, row, row, x});
  CAPTURE(width);
  check_no_spills(sources, "sm_90");
  // A wide row with a ragged end leaves too few registers to keep its mask, which is drawn again.
  CHECK((draws(sources[0]) == 1) == (width <= 4096 && width != 3001));
}

TEST_CASE("attention spills nothing at head sizes 64 and 128, and uses what tensor cores there are",
          "[attention]") {
  using Case = std::pair<DType, std::string>;
  const auto [dtype, architecture] =
      GENERATE(Case(DType::bfloat16, "sm_90"), Case(DType::float16, "sm_80"),
               Case(DType::bfloat16, "sm_100"), Case(DType::float16, "sm_75"),
               Case(DType::float32, "sm_90"));
  const std::int64_t size = GENERATE(64, 128);
  INFO(to_string(dtype) << " " << size);
  const Sources ptx = check_no_spills(attention_kernels(dtype, size, false), architecture);
  const auto multiplies = [](const std::string& each) { return count(each, "mma.sync") > 0; };
  const bool has_tensor_cores = dtype != DType::float32 && architecture != "sm_75";
  CHECK(std::ranges::count_if(ptx, multiplies) == (has_tensor_cores ? 3 : 0));
}

TEST_CASE("nor does attention spill in generic kernels with a mask") {
  const DType dtype = GENERATE(DType::float16, DType::float32);
  const std::int64_t size = GENERATE(64, 128);
  INFO(to_string(dtype) << " " << size);
  check_no_spills(attention_kernels(dtype, size, true), "sm_90");
}

TEST_CASE("attention's backward has blocks for each head, even if all share their keys") {
  const Tensor q = described(DType::bfloat16, {1, 32, 2048, 128});
  const Tensor k = described(DType::bfloat16, {1, 1, 2048, 128});
  const dj::Compiled backward = dj::Runtime().jit(gpu_cases::attention_backward(false));
  const auto is_attention = [](const gpu_cases::Launch& launch) {
    return launch.elements == 0 && launch.blocks == 32 * 2048 / 64;
  };
  CHECK(std::ranges::count_if(gpu_cases::launches(backward, {dj::key(1), q, k, k, q}),
                              is_attention) == 2);
}

TEST_CASE("a launch of a million elements has a block for each of an H100's 132 multiprocessors") {
  std::vector<gpu_cases::Case> cases = gpu_cases::blocks();
  const auto add = [&](const char* name, const std::function<Value(Value)>& reduce) {
    cases.push_back({name, [=](const dj::Values& x) { return reduce(x[1]); }, 1, true});
  };
  for (const int axis : {0, 1, 2}) add("sum", [=](Value x) { return dj::sum(x, axis); });
  add("total", [](Value x) { return dj::sum(x); });

  const dj::Runtime runtime;
  const std::int64_t columns = GENERATE(2, 16, 64, 197, 768, 1024, 4096, 8200, 50'257, 1 << 20);
  const std::int64_t batch = GENERATE(1, 8, 1000);
  const std::int64_t elements = GENERATE(1'000'000, 1 << 22);
  const std::int64_t rows = (elements - 1) / (batch * columns) + 1;
  const Tensor x = described(DType::bfloat16, {batch, rows, columns});
  const Tensor row = described(DType::bfloat16, {columns});
  for (const gpu_cases::Case& each : cases) {
    INFO(each.name << " " << to_string(x.shape()));
    const std::vector<gpu_cases::Launch> launches =
        gpu_cases::launches(runtime.jit(each.function), {dj::key(1), x, row, x});
    CHECK(std::ranges::max(launches, {}, &gpu_cases::Launch::elements).elements >= 1'000'000);
    for (const gpu_cases::Launch& launch : launches) {
      if (launch.elements >= 1'000'000) CHECK(launch.blocks >= 132);
    }
  }
}
