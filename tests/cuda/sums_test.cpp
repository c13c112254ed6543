// A sum adds its terms in the same order, however the work is cut into blocks.

#include "comparison.hpp"

using dj::DType;
using dj::Specialize;
using dj::Tensor;
using dj::Value;
using gpu::compile;
using gpu::same;
using gpu::sample;
using gpu::to_device;

namespace {

/// The pairwise sums of a row-major float32 tensor along one axis.
Tensor summed(const Tensor& x, std::size_t axis) {
  dj::Shape shape;
  std::int64_t stride = 1;
  for (std::size_t other = 0; other < x.rank(); ++other) {
    if (other != axis) shape.push_back(x.shape()[other]);
    if (other > axis) stride *= x.shape()[other];
  }
  const std::int64_t length = x.shape()[axis];
  Tensor sums = Tensor::empty(DType::float32, shape);
  for (std::int64_t at = 0; at < sums.size(); ++at) {
    const float* first = x.data<float>() + at / stride * stride * length + at % stride;
    std::vector<float> terms(length);
    for (std::int64_t term = 0; term < length; ++term) terms[term] = first[term * stride];
    sums.data<float>()[at] = gpu::pairwise_sum(std::move(terms));
  }
  return sums;
}

/// Sums along the rows, uses those sums, and sums down the columns. One kernel may do all three.
std::pair<Value, Value> both_ways(Value x) {
  const Value centred = x - dj::sum(x, -1, true);
  return {centred, dj::sum(centred, -2)};
}

void check_both_ways(const dj::Compiled& function, const dj::Shape& shape) {
  CAPTURE(to_string(shape));
  const Tensor x = sample(DType::float32, shape);
  const dj::Tensors results = function(to_device(x));
  const Tensor of_rows = summed(x, x.rank() - 1);
  for (std::int64_t at = 0; at < x.size(); ++at) {
    x.data<float>()[at] -= of_rows.data<float>()[at / shape.back()];
  }
  CHECK(same(results[0], x));
  CHECK(same(results[1], summed(x, x.rank() - 2)));
}

}  // namespace

TEST_CASE("sums are pairwise along either axis, and in generic kernels", "[cuda][sample]") {
  const auto both = [](Value wide, Value tall) {
    return std::pair(dj::sum(wide, 1), dj::sum(tall, 0));
  };
  const dj::Compiled generic = compile(both, Specialize::never);
  for (const std::int64_t length : {3, 9, 40, 100, 257, 1024, 2500}) {
    const std::int64_t count = length < 100 ? 150 : 11;
    const Tensor wide = sample(DType::float32, {count, length});
    const Tensor tall = sample(DType::float32, {length, count});
    CAPTURE(length);
    const dj::Compiled& function = length == 257 ? compile(both) : generic;
    const dj::Tensors sums = function(to_device(wide), to_device(tall));
    CHECK(same(sums[0], summed(wide, 1)));
    CHECK(same(sums[1], summed(tall, 0)));
  }
}

TEST_CASE("sums are pairwise in a kernel that reduces both ways", "[cuda][sample]") {
  // The rows widen: a row gets part of a warp, one warp, several warps, and warps that take turns.
  const dj::Shape shape = GENERATE(dj::Shape{2, 150, 5}, dj::Shape{2, 37, 197},
                                   dj::Shape{2, 11, 2100}, dj::Shape{2, 9, 5200});
  check_both_ways(compile(both_ways), shape);
  check_both_ways(compile(both_ways, Specialize::never), shape);
}

TEST_CASE("smaller blocks that fill the GPU change no bit of a sum", "[cuda]") {
  check_both_ways(compile(both_ways), {1101, 264});
  // With one block for each row, these few rows would not fill the GPU.
  check_both_ways(compile(both_ways), {5, 105'000});

  const Tensor x = sample(DType::float32, {3, 333, 270});
  const auto sums = [](Value y) { return std::pair(dj::sum(y, 1), dj::sum(y, {0, 1})); };
  const dj::Tensors results = compile(sums)(to_device(x));
  CHECK(same(results[0], summed(x, 1)));
  CHECK(same(results[1], summed(summed(x, 1), 0)));
}

TEST_CASE("several wide sums beside rows equal the CPU's", "[cuda]") {
  // Partial sums that wait for later rows are kept in shared memory, or in registers if there are
  // too many for that.
  const dj::Compiled several = compile([](Value /*key*/, Value x) {
    const Value shifted = x - dj::max(x, -1, true);
    dj::Values sums;
    for (int which = 1; which <= 4; ++which) sums.push_back(dj::sum(shifted * which, 0));
    return sums;
  });
  for (const std::int64_t width : {200, 700, 1500}) {
    gpu::require_as_on_cpu(several, {sample(DType::int64, {37, width})});
  }
}

TEST_CASE("a sum of negative zeros is positive, even if it fills its blocks", "[cuda]") {
  const Tensor x = test::full({16, 16}, -0.0);
  const auto sums = [](Value y) { return std::pair(dj::sum(y, 0), dj::sum(y, 1)); };
  for (const Tensor& sum : compile(sums)(x)) CHECK(test::bits(sum) == test::Bits(16, 0));
}
