// Compiles the kernels with the real NVRTC. These tests need neither a GPU nor a driver.

#include <dlfcn.h>
#include <elf.h>

#include "architectures.hpp"
#include "gpu_launches.hpp"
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
using gpu_cases::described;

TEST_CASE("every operation and dtype compiles for old and new architectures", "[sweep]") {
  const DType dtype = GENERATE(from_range(reference::number_dtypes));
  const reference::Case drawn = GENERATE_COPY(from_range(reference::every_operation(dtype)));
  const reference::Placement placement(drawn.arguments);
  const dj::Compiled function = dj::Runtime().jit(reference::traced(drawn.program));
  for (const std::string architecture : architectures) {
    // Only float instructions differ between architectures, so other dtypes try just the oldest and
    // the newest.
    const bool is_outermost =
        architecture == architectures.front() || architecture == architectures.back();
    if (!is_outermost && !reference::is_float(dtype)) continue;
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
