// The C interface on CUDA tensors, through the stand-in driver.

#include "cuda/gpu.hpp"
#include "embedding/scenario.hpp"
#include "embedding/tracing.hpp"
#include "support/stream.hpp"

int main() {
  using test::View;
  const dropjit_runtime_options in_memory{.size = sizeof in_memory, .memory_only = 1};
  const test::Handle runtime(&in_memory);
  const gpu::Stream stream;
  const dropjit_key seed = dropjit_make_key(42);
  const DLTensor key = dropjit_key_tensor(&seed);
  const View x = test::full({2, 24}, 1);
  const View y = test::full({2, 24}, 0);
  const View device_keys = test::full({2, 2}, 0, dj::DType::uint64);
  const View host_keys = dj::split(dj::key(42), 2);
  const std::string masks = test::stream(test::folded(dj::key(42), 0), 0.5, 24) +
                            test::stream(test::folded(dj::key(42), 1), 0.5, 24);
  EXPECT(x.dl.device.device_type == kDLCUDA);

  dropjit_options options{.size = sizeof options, .stream = stream.options().stream};
  EXPECT(dropjit_split_tensor(runtime, &key, 2, device_keys, &options) == DROPJIT_OK);

  options = test::batched<0, 0>();
  options.stream = stream.options().stream;
  const auto drop = [&](const DLTensor* keys, double p) {
    EXPECT(dropjit_dropout(runtime, DROPJIT_DROPOUT, keys, x, p, y, &options) == DROPJIT_OK);
  };
  drop(host_keys, 0.5);
  stream.wait();
  EXPECT(test::pattern(y.tensor) == masks);

  // The launch is captured and runs only when replayed, which shows that it used the caller's
  // stream.
  drop(device_keys, 1);
  stream.wait();
  const gpu::Graph graph = stream.capture([&] { drop(device_keys, 0.5); });
  EXPECT(test::pattern(y.tensor) == std::string(48, '0'));
  stream.replay(graph);
  EXPECT(test::pattern(y.tensor) == masks);

  // A traced function uses the caller's stream too, and can be captured once it is prepared.
  const test::CFunction member = test::c_function(2, [](const test::Handles& in) {
    const dropjit_value p = test::constant(test::real(0.5));
    return test::give({test::op("dropout", {in[0], in[1], p}, {test::flag(true)})});
  });
  const test::CCompiled traced = test::c_jit(runtime, test::c_vmap(member));
  const std::vector<dropjit_argument> in = {{.tensor = device_keys}, {.tensor = x}};
  const DLTensor* const out = y;
  const dropjit_call_options where{.size = sizeof where, .stream = options.stream};
  EXPECT(dropjit_prepare(traced.get(), in.data(), 2, &out, 1, &where) == DROPJIT_OK);
  drop(device_keys, 1);
  stream.wait();
  const gpu::Graph captured =
      stream.capture([&] { EXPECT(test::c_call(traced, in, {out}, &where) == "ok"); });
  EXPECT(test::pattern(y.tensor) == std::string(48, '0'));
  stream.replay(captured);
  EXPECT(test::pattern(y.tensor) == masks);
}
