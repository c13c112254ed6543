// What the real NVRTC makes of the kernels. None of it needs a GPU or a driver.

#include <dlfcn.h>
#include <elf.h>
#include <nvrtc.h>

#include "jit/cuda/cuda.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/text/format.hpp"
#include "reference/drawing.hpp"
#include "reference/placement.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"

namespace dj = dropjit;
namespace cuda = dropjit::jit::cuda;
using dj::DType;
using dj::Tensor;
using dj::Value;
using dj::Values;

namespace {

constexpr std::array architectures{"sm_75", "sm_80", "sm_90", "sm_100"};

/// A tensor to compile for, which is never read.
Tensor described(DType dtype, const dj::Shape& shape, std::optional<dj::Strides> strides = {}) {
  return {reinterpret_cast<void*>(4096), dtype, shape, {.strides = strides}};
}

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

}  // namespace

TEST_CASE("every operation and dtype compiles for every architecture", "[sweep]") {
  const DType dtype = GENERATE(from_range(reference::number_dtypes));
  const reference::Case drawn = GENERATE_COPY(from_range(reference::every_operation(dtype)));
  const reference::Placement placement(drawn.arguments);
  const dj::Compiled function = dj::Runtime().jit(reference::traced(drawn.program));
  for (const char* architecture : architectures) {
    CAPTURE(to_string(dtype), architecture);
    const std::vector<dj::KernelImage> images =
        function.build(placement.arguments(), dj::Target::cuda(architecture));
    REQUIRE_FALSE(images.empty());
    for (const dj::KernelImage& image : images) {
      Elf64_Ehdr header{};
      REQUIRE(image.binary.starts_with(ELFMAG));
      image.binary.copy(reinterpret_cast<char*>(&header), sizeof header);
      REQUIRE(header.e_machine == EM_CUDA);
    }
  }
}

TEST_CASE("the main kernels move 16 bytes at a time, and spill nothing") {
  const std::string architecture = GENERATE(from_range(architectures));
  const DType dtype = GENERATE(DType::float32, DType::bfloat16);
  const Tensor x = described(dtype, {32, 512, 768});
  const Tensor bias = described(dtype, {768});
  const dj::Runtime runtime;
  const auto first_kernel = [&](const dj::Function& function, dj::Arguments arguments) {
    return runtime.jit(function).source(arguments, dj::Target::cuda()).at(0);
  };
  const auto require_fast = [&](const std::string& source, std::size_t inputs) {
    const Report report(source, architecture);
    CAPTURE(architecture, report.log, source.substr(0, source.find("using")));
    const std::size_t accesses = size_of(dtype) / 2;
    CHECK(count(report.ptx, "ld.global.v4") >= inputs * accesses);
    CHECK(count(report.ptx, "st.global.v4") >= accesses);
    CHECK(report.spills_nothing());
    CHECK(count(report.log, "warning") == 0);
    CHECK(count(report.ptx, "atom.") + count(report.ptx, ".approx") + count(report.ptx, ".ftz") ==
          0);
    CHECK_THAT(source, ContainsSubstring("const i32 column"));
    // One Philox call for each eight elements: the helper's definition, and its one use.
    CHECK(count(source, "keep_block(") == 2);
  };

  require_fast(first_kernel(programs::dropout, {dj::key(1), x}), 1);
  require_fast(first_kernel(programs::block_backward, {dj::key(1), x, bias, x}), 3);
  require_fast(first_kernel(programs::batched_attention(), {dj::key(1), x, bias}), 2);
  require_fast(first_kernel(programs::attention_backward, {dj::key(1), x, bias, x}), 3);
  require_fast(first_kernel(programs::batched_residual(true), {dj::key(1), x, bias, x, bias, bias}),
               5);
  require_fast(
      first_kernel(programs::residual_backward(true), {dj::key(1), x, bias, x, bias, bias, x}), 5);
  const std::string block = first_kernel(programs::batched_block(), {dj::key(1), x, bias, x});
  require_fast(block, 3);
  // The member's key is derived before the loops.
  CHECK(block.rfind("= philox(") > block.find("dropjit_kernel"));
  CHECK(block.rfind("= philox(") < block.find("for (u32 down"));
}

TEST_CASE("a row kernel spills nothing at any width, and draws once where it holds its row") {
  const std::int64_t width = GENERATE(197, 1024, 4096, 100'003);
  const Tensor x = described(DType::float32, {4, 64, width});
  const Tensor row = described(DType::float32, {width});
  const std::string source = dj::Runtime()
                                 .jit(programs::residual_backward(true))
                                 .source({dj::key(1), x, row, x, row, row, x}, dj::Target::cuda())
                                 .at(0);
  const Report report(source, "sm_90");
  CAPTURE(width, report.log);
  CHECK(report.spills_nothing());
  const std::string kernel = source.substr(source.find("dropjit_kernel"));
  CHECK((count(kernel, "keep_block(") + count(kernel, "keep_run(") == 1) == (width <= 8192));
}

TEST_CASE("indices are 64 bits wide where 32 are too few") {
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  const Tensor x = described(DType::bfloat16, {std::int64_t{1} << 31});
  const dj::KernelImage image = dropout.build({dj::key(1), x}, dj::Target::cuda("sm_90")).at(0);
  REQUIRE_THAT(image.source, ContainsSubstring("const i64 column"));
}

TEST_CASE("a CUBIN for a named architecture goes through the disk cache") {
  const Tensor x = described(DType::float16, {1000});
  const auto build = [&](const dj::Runtime& runtime, const char* architecture) {
    return runtime.jit(programs::dropout).build({dj::key(1), x}, dj::Target::cuda(architecture));
  };
  const dj::Runtime first;
  const dj::Runtime second;
  const std::string cubin = build(first, "sm_80").at(0).binary;
  REQUIRE(build(second, "sm_80").at(0).binary == cubin);
  REQUIRE(second.stats().compiles == 0);
  REQUIRE(build(second, "sm_90").at(0).binary != cubin);
  REQUIRE_THROWS_WITH(build(second, "sm_1"),
                      ContainsSubstring("sm_90") && ContainsSubstring("\"sm_1\""));
}

TEST_CASE("NVRTC's message is passed on") {
  REQUIRE_THROWS_WITH(cuda::make_compiler("sm_90")->compile("int x = nowhere;"),
                      ContainsSubstring("nowhere"));
}

TEST_CASE("a program's name cannot break its text") {
  const dj::Compiled named = dj::Runtime().jit(programs::dropout, {.name = "a\n#error b */ \\"});
  REQUIRE_NOTHROW(named.build({dj::key(1), described(DType::float32, {8})}, dj::Target::cuda()));
}

TEST_CASE("an NVRTC is given no option that is newer than itself") {
  cuda::Nvrtc older;
  older.major = 12;
  older.minor = 8;
  REQUIRE_THAT(dj::jit::join(older.options()), !ContainsSubstring("--no-cache"));
  older.minor = 9;
  REQUIRE_THAT(dj::jit::join(older.options()), ContainsSubstring("--no-cache"));
}

TEST_CASE("without a driver, a CUDA tensor is an error that says so", "[.][no-driver]") {
  if (dlopen("libcuda.so.1", RTLD_NOW) != nullptr) FAIL("this machine has a driver");
  const Tensor x(reinterpret_cast<void*>(4096), DType::float32, {8},
                 {.device = dj::Device::cuda()});
  REQUIRE_THROWS_WITH(dj::Runtime().jit(programs::dropout)(dj::key(1), x),
                      ContainsSubstring("driver is missing") && ContainsSubstring("libcuda.so.1"));
  REQUIRE_THAT(cuda::describe().driver.problem, ContainsSubstring("driver is missing"));
  REQUIRE(cuda::describe().nvrtc.problem.empty());
}
