// A transposed tensor, which is contiguous down a tile's rows, is copied through shared memory.

#include "comparison.hpp"
#include "support/programs.hpp"

using dj::DType;
using dj::Tensor;
using dj::Value;

namespace {

/// A host tensor of `shape`, whose last two axes are swapped in memory.
Tensor swapped(DType dtype, const dj::Shape& shape, unsigned seed = 0) {
  return test::permuted(gpu::sample(dtype, {shape[0], shape[2], shape[1]}, seed), {0, 2, 1});
}

/// How many tensors the first kernel keeps in shared memory.
std::size_t stages(const dj::Compiled& function, dj::Arguments arguments) {
  const std::string source = function.source(arguments, dj::Target::cuda()).at(0);
  std::size_t found = 0;
  for (auto at = source.find("->copy<"); at != source.npos; at = source.find("->copy<", at + 1)) {
    ++found;
  }
  return found;
}

}  // namespace

TEST_CASE("transposed inputs and outputs are staged, and equal the CPU's", "[cuda][sample]") {
  const auto [dtype, specialize] = GENERATE(std::pair(DType::bfloat16, dj::Specialize::always),
                                            std::pair(DType::float32, dj::Specialize::never),
                                            std::pair(DType::float64, dj::Specialize::always));
  const dj::Compiled block = gpu::compile(programs::batched_block(), specialize);
  const dj::Key key = dj::key(7);
  // Whole tiles, and ragged ones whose columns are not aligned.
  for (const dj::Shape& shape : {dj::Shape{2, 64, 128}, {2, 45, 131}}) {
    INFO(to_string(dtype) << " " << to_string(shape));
    const Tensor x = swapped(dtype, shape);
    const Tensor bias = gpu::sample(dtype, {shape[2]}, 1);
    const Tensor plain = gpu::sample(dtype, shape, 2);
    CHECK(stages(block, {key, x, bias, plain}) == 1);
    gpu::require_as_on_cpu(block, {x, bias, plain});

    // Here the transposed tensor is also the output.
    const Tensor y = gpu::to_device(x);
    block.into(y, key, y, gpu::to_device(bias), gpu::to_device(plain));
    CHECK(gpu::same(y, block(key, x, bias, plain)));
  }
}

TEST_CASE("transposed tensors beyond what shared memory holds are gathered", "[cuda]") {
  const dj::Compiled mix = gpu::compile([](Value key, Value a, Value b, Value c, Value flags) {
    return dj::dropout(key, dj::where(flags > 100, a, b * c), 0.5);
  });
  const dj::Shape shape{1, 40, 70};
  const std::vector<Tensor> x = {swapped(DType::float64, shape), swapped(DType::float64, shape, 1),
                                 swapped(DType::float64, shape, 2), swapped(DType::uint8, shape)};
  const std::size_t staged = stages(mix, {dj::key(7), x[0], x[1], x[2], x[3]});
  CHECK((staged >= 2 && staged < x.size()));
  gpu::require_as_on_cpu(mix, x);
}

TEST_CASE("rows that start inside a block of the mask stream draw the CPU's mask", "[cuda]") {
  const dj::Compiled shifted = gpu::compile(
      [](Value key, Value x) { return dj::dropout(key, x - dj::max(x, -1, true), 0.5); });
  const std::int64_t width = GENERATE(7, 61, 197, 255, 1023);
  CAPTURE(width);
  gpu::require_as_on_cpu(shifted, {gpu::sample(DType::float32, {19, width})});
}
