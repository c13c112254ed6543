// Tests that are particular to CUDA, beyond tests/semantics. They run on a GPU and on the stand-in
// driver.

#include <cstring>
#include <thread>

#include "comparison.hpp"
#include "reference/drawing.hpp"
#include "reference/placement.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"
#include "support/tensors.hpp"

using dj::DType;
using dj::Tensor;
using dj::Value;
using gpu::compile;
using gpu::require_as_on_cpu;
using gpu::same;
using gpu::sample;
using gpu::to_device;
using test::view;

namespace {

/// `count` consecutive elements of `base`, from `start` on.
Tensor part(const Tensor& base, std::int64_t start, std::int64_t count) {
  return view(base, start, {count}, {1});
}

Tensor key_tensor(const dj::Key& key) {
  Tensor tensor = Tensor::empty(DType::uint64, {2});
  tensor.data<std::uint64_t>()[0] = key.seed();
  tensor.data<std::uint64_t>()[1] = key.offset();
  return tensor;
}

}  // namespace

TEST_CASE("every operation matches the reference in every dtype", "[cuda]") {
  const DType dtype = GENERATE(from_range(reference::number_dtypes));
  const reference::Case drawn = GENERATE_COPY(from_range(reference::every_operation(dtype)));
  const reference::Placement placement(drawn.arguments);
  const std::string difference =
      mismatch(evaluate(drawn), placement.call(compile(traced(drawn.program))));
  CAPTURE(to_string(dtype), difference);
  CHECK(difference.empty());
}

TEST_CASE("the block equals the CPU's in every float dtype", "[cuda][sample]") {
  const DType dtype = GENERATE(DType::float32, DType::bfloat16, DType::float16, DType::float64);
  CAPTURE(to_string(dtype));
  require_as_on_cpu(
      compile(programs::batched_block()),
      {sample(dtype, {3, 5, 72}), sample(dtype, {72}, 1), sample(dtype, {3, 5, 72}, 2)});
}

TEST_CASE("every element is reached, whatever the tiles' shape", "[cuda][sample]") {
  const dj::Compiled block = compile(programs::batched_block(), dj::Specialize::never);
  for (const dj::Shape& shape : {dj::Shape{300, 2, 3},
                                 {70, 3, 9},
                                 {2, 300, 7},
                                 {3, 9, 197},
                                 {2, 7, 768},
                                 {2, 2, 1025},
                                 {2, 3, 4100}}) {
    CAPTURE(to_string(shape));
    require_as_on_cpu(block, {sample(DType::float32, shape), sample(DType::float32, {shape[2]}, 1),
                              sample(DType::float32, shape, 2)});
  }
}

// A thread takes several steps only at this size, which is too slow to emulate in every run.
TEST_CASE("the main job at full size equals the CPU's", "[cuda][large]") {
  const Tensor x = sample(DType::bfloat16, {32, 512, 768});
  require_as_on_cpu(compile(programs::dropout), {x});
  const auto both = [](Value key, Value input, Value bias) {
    return std::pair(programs::batched_block()(key, input, bias, input)[0],
                     programs::block_backward(key, input, bias, input)[0]);
  };
  require_as_on_cpu(compile(both), {x, sample(DType::bfloat16, {768}, 1)});
}

TEST_CASE("no alignment of input or output changes the result or writes beside it",
          "[cuda][sample]") {
  const DType dtype = GENERATE(DType::bfloat16, DType::float32);
  const dj::Compiled dropout = compile(programs::dropout);
  const Tensor source = sample(dtype, {120});
  for (std::int64_t in = 0; in < 8; ++in) {
    for (const std::int64_t out : {0, 1, 4}) {
      CAPTURE(to_string(dtype), in, out);
      const Tensor x = part(source, in, 100);
      const Tensor expected = sample(dtype, {120}, 1);
      const Tensor actual = to_device(expected);
      dropout.into(part(expected, out, 100), dj::key(1), x);
      dropout.into(part(actual, out, 100), dj::key(1), to_device(x));
      REQUIRE(same(actual, expected));
    }
  }
}

TEST_CASE("gathers, scatters, bool masks and packed masks equal the CPU's", "[cuda][sample]") {
  const auto masks = [](Value key, Value x) {
    const auto [y, mask] = dj::native_dropout(key, x, 0.5);
    return std::tuple(y, mask, dj::pack_mask(mask));
  };
  const Tensor base = sample(DType::float32, {13, 21});
  require_as_on_cpu(compile(masks), {view(base, 20, {13, 21}, {21, -1})});

  const auto unpack = [](Value /*key*/, Value bits) { return dj::unpack_mask(bits, 21); };
  require_as_on_cpu(compile(unpack), {sample(DType::uint8, {13, 3})});

  const Tensor wide = sample(DType::float32, {70, 150});
  const auto add = [](Value /*key*/, Value a, Value b) { return a + b; };
  require_as_on_cpu(compile(add), {wide, view(wide, 0, {70, 150}, {1, 70})});

  const dj::Compiled dropout = compile(programs::dropout);
  const Tensor x = sample(DType::float32, {21, 13});
  const Tensor transposed = view(to_device(base), 0, {21, 13}, {1, 21});
  dropout.into(transposed, dj::key(3), to_device(x));
  REQUIRE(same(transposed, dropout(dj::key(3), x)));
}

TEST_CASE("arrays of keys may be on the host or on the device", "[cuda][sample]") {
  const dj::Compiled dropout = compile(dj::vmap(programs::dropout));
  const Tensor x = sample(DType::float32, {300, 10});
  const Tensor keys = dj::split(dj::key(5), 600);
  // More keys than fit in one upload: either consecutive, or every other key from the last
  // backwards.
  const Tensor used =
      GENERATE(true, false) ? view(keys, 0, {300, 2}, {2, 1}) : view(keys, 1198, {300, 2}, {-4, 1});
  const Tensor expected = dropout(used, x);
  const Tensor on_device = to_device(x);
  REQUIRE(same(dropout(to_device(used), on_device), expected));

  const gpu::Stream stream;
  const Tensor y = to_device(x);
  dropout.call_into(y, {used, on_device}, stream.options());
  std::memset(keys.data(), 0, 600 * sizeof(std::uint64_t[2]));  // The call has its own copy.
  stream.wait();
  REQUIRE(same(y, expected));
}

TEST_CASE("threads with no context run on streams of their own", "[cuda]") {
  const dj::Compiled backward = compile(programs::block_backward);
  const Tensor x = to_device(sample(DType::float32, {3, 5, 72}));
  const Tensor bias = to_device(sample(DType::float32, {72}, 1));
  std::array<Tensor, 4> gradients;
  std::vector<std::jthread> threads;
  threads.reserve(gradients.size());
  for (std::size_t seed = 0; seed < gradients.size(); ++seed) {
    threads.emplace_back([&, seed] {
      const gpu::Stream stream;
      const dj::Tensors results = backward.call({dj::key(seed), x, bias, x}, stream.options());
      stream.wait();
      gradients.at(seed) = gpu::to_host(results[1]);
    });
  }
  threads.clear();
  for (std::size_t seed = 0; seed < gradients.size(); ++seed) {
    REQUIRE(same(gradients.at(seed), backward(dj::key(seed), x, bias, x)[1]));
  }
  REQUIRE_FALSE(same(gradients[0], gradients[1]));
}

TEST_CASE("each device runs its own tensors, and they cannot be mixed", "[cuda]") {
  const dj::Compiled add = compile([](Value a, Value b) { return a + b; });
  const Tensor x = sample(DType::float32, {50});
  const Tensor first = to_device(x);
  REQUIRE_THROWS_WITH(add(first, x), ContainsSubstring("cuda:0") && ContainsSubstring("cpu"));

  const int count = gpu::device_count();
  const Tensor nowhere(first.data(), x.dtype(), x.shape(), {.device = dj::Device::cuda(count)});
  REQUIRE_THROWS_WITH(add(nowhere, nowhere), ContainsSubstring("there is no device cuda:"));

  if (count < 2) {
    // Only a real host gets here, since the stand-in driver has two devices.
    WARN("not checked with one GPU: a call on the second, and tensors of two");
    return;
  }
  const Tensor second = to_device(x, 1);
  REQUIRE_THROWS_WITH(add(first, second), ContainsSubstring("cuda:1"));
  gpu::on_device(0, [&] {
    const Tensor result = add(second, second);
    REQUIRE(result.device() == dj::Device::cuda(1));
    REQUIRE(same(result, add(x, x)));
  });
}

TEST_CASE("a pointer that is not aligned to its element is refused", "[cuda]") {
  const Tensor x = to_device(sample(DType::float32, {101}));
  const dj::Compiled dropout = compile(programs::dropout);
  const auto skewed = [&] {
    return Tensor(static_cast<char*>(x.data()) + 2, DType::float32, {100}, {.device = x.device()});
  };
  const Tensor y = to_device(sample(DType::float32, {100}));
  REQUIRE_THROWS_WITH(dropout.into(y, dj::key(1), skewed()), ContainsSubstring("aligned"));
  REQUIRE_THROWS_WITH(dropout.into(skewed(), dj::key(1), y), ContainsSubstring("aligned"));
  REQUIRE(same(x, sample(DType::float32, {101})));
}

TEST_CASE("the host's allocator gives results and workspace, for the caller's stream", "[cuda]") {
  const gpu::Stream stream;
  std::vector<std::shared_ptr<void>> given;
  const auto allocator = [&](std::size_t bytes, dj::Device device, void* on_stream) {
    CHECK(device == dj::Device::cuda());
    CHECK(on_stream == stream.options().stream);
    return given.emplace_back(gpu::allocate(bytes));
  };
  const dj::Compiled total =
      dj::Runtime({.allocator = allocator}).jit([](Value x) { return dj::sum(x); });
  const Tensor x = to_device(sample(DType::int32, {30, 100}));  // A kernel for each axis.
  const Tensor result = total.call({x}, stream.options());
  stream.wait();
  REQUIRE(given.size() == 2);
  REQUIRE(result.data() == given[0].get());
  REQUIRE(same(result, compile([](Value y) { return dj::sum(y); })(gpu::to_host(x))));
}

TEST_CASE("a graph with its key on the device draws anew, and its backward matches",
          "[cuda][graph]") {
  const auto forward = [](Value generator, Value x) {
    const auto [y, next] = dj::pure_dropout(generator, x, 0.5);
    return std::tuple(y, *next, dj::save_key(dj::fold_in(generator, 0)));
  };
  const auto backward = [](Value saved, Value cotangent, Value next) {
    const Value gradient =
        dj::with_saved_key(saved, [&](Value key) { return dj::dropout(key, cotangent, 0.5); });
    return std::tuple(gradient, dj::sum(gradient), next);
  };
  const Tensor host_x = sample(DType::float32, {3000});
  const Tensor x = to_device(host_x);
  const Tensor y = to_device(host_x);
  const Tensor gradient = to_device(host_x);
  const Tensor total = to_device(sample(DType::float32, {}));
  const Tensor generator = to_device(key_tensor(dj::key(9)));
  const Tensor next = to_device(key_tensor({}));
  const Tensor saved = to_device(Tensor::empty(DType::saved_key, {2}));

  const gpu::Stream stream;
  gpu::Graph graph;
  {
    const dj::Runtime runtime;  // The graph outlives this runtime and all its cached kernels.
    const dj::Compiled first = runtime.jit(forward);
    const dj::Compiled second = runtime.jit(backward);
    first.prepare({generator, x}, {y, next, saved});
    second.prepare({saved, x, next}, {gradient, total, generator});
    graph = stream.capture([&] {
      first.call_into({y, next, saved}, {generator, x}, stream.options());
      second.call_into({gradient, total, generator}, {saved, x, next}, stream.options());
    });
  }
  REQUIRE(same(y, host_x));  // Capturing runs nothing.

  const dj::Compiled on_cpu = compile([](Value key, Value z) { return dj::dropout(key, z, 0.5); });
  dj::Key key = dj::key(9);
  for (int replay = 0; replay < 3; ++replay, key = dj::fold_in(key, 1)) {
    stream.replay(graph);
    const Tensor expected = on_cpu(dj::fold_in(key, 0), host_x);
    REQUIRE(same(y, expected));
    REQUIRE(same(gradient, expected));
    REQUIRE(*gpu::to_host(total).data<float>() ==
            gpu::pairwise_sum({expected.data<float>(), expected.data<float>() + expected.size()}));
  }
}

TEST_CASE("a graph keeps the host keys that it was captured with", "[cuda][graph]") {
  const dj::Compiled dropout = compile(dj::vmap(programs::dropout));
  const Tensor host_x = sample(DType::float32, {300, 10});
  const Tensor x = to_device(host_x);
  const Tensor y = to_device(host_x);
  const gpu::Stream stream;
  dropout.prepare({dj::split(dj::key(0), 300), x}, y);
  const gpu::Graph graph = stream.capture(
      [&] { dropout.call_into(y, {dj::split(dj::key(4), 300), x}, stream.options()); });
  for (int replay = 0; replay < 2; ++replay) {
    gpu::copy(host_x, y);
    stream.replay(graph);
    REQUIRE(same(y, dropout(dj::split(dj::key(4), 300), host_x)));
  }
}

TEST_CASE("what a capture does not allow is refused, and leaves it sound", "[cuda][graph]") {
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  const Tensor x = to_device(sample(DType::float32, {100}));
  const gpu::Stream stream;
  const auto capture_in_place = [&] {
    stream.capture([&] { dropout.call_into(x, {dj::key(1), x}, stream.options()); });
  };
  REQUIRE_THROWS_WITH(capture_in_place(), ContainsSubstring("prepare"));

  dropout.prepare({dj::key(1), x});
  REQUIRE_THROWS_WITH(stream.capture([&] { dropout.call({dj::key(1), x}, stream.options()); }),
                      ContainsSubstring("pass the outputs"));
  dropout.prepare({dj::key(1), x}, x);
  REQUIRE_NOTHROW(capture_in_place());
}

TEST_CASE("a shape that grows hot during a capture loads nothing", "[cuda][graph]") {
  const dj::Runtime runtime;
  const dj::Compiled dropout = runtime.jit(programs::dropout);
  const Tensor base = to_device(sample(DType::float32, {200}));
  Tensor x;
  // More shapes than get a specialised kernel on their first call.
  for (std::int64_t size = 100; size < 110; ++size) {
    x = part(base, 0, size);
    dropout.into(x, dj::key(1), x);
  }
  const gpu::Stream stream;
  const dj::Stats before = runtime.stats();
  stream.capture([&] {
    for (int call = 0; call < 3000; ++call) dropout.call_into(x, {dj::key(1), x}, stream.options());
  });
  REQUIRE(runtime.stats().compiles + runtime.stats().disk_hits ==
          before.compiles + before.disk_hits);
}
