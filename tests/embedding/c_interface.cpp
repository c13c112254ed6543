// The C interface, against the stream's specification and against the C++ interface.

#include <utility>

#include "embedding/allocations.hpp"
#include "embedding/views.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"

using test::batched;
using test::full;
using test::Handle;
using test::outcome;
using test::View;

namespace {

constexpr std::int32_t shared = DROPJIT_UNBATCHED;
constexpr int same = DROPJIT_RANDOMNESS_SAME;
constexpr int different = DROPJIT_RANDOMNESS_DIFFERENT;
constexpr dropjit_options no_options{.size = sizeof(dropjit_options)};

const dropjit_key seed = dropjit_make_key(42);
const DLTensor seed_tensor = dropjit_key_tensor(&seed);
const DLTensor* const key = &seed_tensor;

test::Bits words(std::initializer_list<dj::Key> keys) {
  test::Bits bits;
  for (const dj::Key& each : keys) bits.insert(bits.end(), {each.seed(), each.offset()});
  return bits;
}

dj::Key child(std::uint64_t index) { return test::folded(dj::key(42), index); }

/// The masks of the first `members` members under `different`.
std::string streams(int members, std::int64_t size, double p) {
  std::string all;
  for (int member = 0; member < members; ++member) all += test::stream(child(member), p, size);
  return all;
}

/// A valid call of dropout on ones. A test makes one part of it invalid, and checks the refusal.
struct Attempt {
  std::string run(double p = 0.5) {
    return outcome(dropjit_dropout(runtime, variant, key, x, p, y, &options));
  }

  void refused(const std::string& message, double p = 0.5) {
    CHECK_THAT(run(p), ContainsSubstring(message));
    CHECK(test::values(y.tensor) == test::Numbers(16, 7));
  }

  Handle runtime;
  dropjit_variant variant = DROPJIT_DROPOUT;
  View x = full({2, 8}, 1);
  View y = full({2, 8}, 7);
  dropjit_options options = no_options;
};

}  // namespace

TEST_CASE("C: keys, on the host and as tensors") {
  const dropjit_key folded = dropjit_fold_in(seed, 1ULL << 40);
  CHECK(dj::Key(folded.seed, folded.offset) == child(1ULL << 40));

  const View keys = full({2, 2}, 0, dj::DType::uint64);
  auto* const array = static_cast<dropjit_key*>(keys.dl.data);
  CHECK(outcome(dropjit_split(seed, 2, array)) == "ok");
  CHECK(test::bits(keys.tensor) == words({child(0), child(1)}));
  CHECK(outcome(dropjit_split(seed, 0, nullptr)) == "ok");
  CHECK(outcome(dropjit_split(seed, 1, nullptr)) == "value: split: keys is null");
  CHECK(outcome(dropjit_split(seed, -1, array)) ==
        "value: split: count must not be negative, got -1");

  const Handle runtime;
  const View data = test::tensor({2}, {5, 9}, dj::DType::int64);
  CHECK(outcome(dropjit_fold_in_tensor(runtime, key, data, keys, nullptr)) == "ok");
  CHECK(test::bits(keys.tensor) == words({child(5), child(9)}));
  CHECK(outcome(dropjit_split_tensor(runtime, key, 2, keys, nullptr)) == "ok");
  CHECK(test::bits(keys.tensor) == words({child(0), child(1)}));
}

TEST_CASE("C: every variant and its backward equal the C++ interface's") {
  using Variant = dj::Value (*)(const dj::Value&, const dj::Value&, const dj::Value&, bool);
  const auto [variant, function] = GENERATE(table<dropjit_variant, Variant>({
      {DROPJIT_DROPOUT, Variant(dj::dropout)},
      {DROPJIT_FEATURE_DROPOUT, dj::feature_dropout},
      {DROPJIT_DROPOUT1D, dj::dropout1d},
      {DROPJIT_DROPOUT2D, dj::dropout2d},
      {DROPJIT_DROPOUT3D, dj::dropout3d},
      {DROPJIT_ALPHA_DROPOUT, dj::alpha_dropout},
      {DROPJIT_FEATURE_ALPHA_DROPOUT, dj::feature_alpha_dropout},
  }));
  CAPTURE(variant);
  // The members have a rank at which this variant differs from the others. The batch of 2 is axis 1
  // of x and axis 0 of y.
  dj::Shape x_shape = {4, 2, 5, 3};
  dj::Shape y_shape = {2, 4, 5, 3};
  if (variant == DROPJIT_DROPOUT3D) x_shape.push_back(2), y_shape.push_back(2);
  const View x = test::random(x_shape, 1);
  const View grad_y = test::random(y_shape, 2);
  const View y = full(y_shape, 0);
  const View grad_x = full(x_shape, 0);

  const Handle runtime;
  const dropjit_options options = batched<shared, 1>(different);
  CHECK(outcome(dropjit_dropout(runtime, variant, key, x, 0.3, y, &options)) == "ok");
  CHECK(outcome(dropjit_dropout_backward(runtime, variant, key, grad_y, 0.3, grad_x, &options)) ==
        "ok");

  const auto member = [drop = function](dj::Value v) { return drop(dj::key(42), v, 0.3, true); };
  const dj::Tensors expected = test::run(
      [&](dj::Value v, dj::Value cotangent) {
        const dj::Vjp result =
            dj::vjp(dj::vmap(member, {.in_dims = 1, .randomness = dj::Randomness::different}), v);
        return std::pair(result.outputs, result.pullback(cotangent));
      },
      {x.tensor, grad_y.tensor});
  CHECK(test::bits(y.tensor) == test::bits(expected[0]));
  CHECK(test::bits(grad_x.tensor) == test::bits(expected[1]));
}

TEST_CASE("C: the ways to batch") {
  const Handle runtime;
  const View x = full({3, 20}, 1);
  const View y = full({3, 20}, 0);
  const auto masks = [&](const DLTensor* keys, const DLTensor* input, dropjit_options options) {
    CHECK(outcome(dropjit_dropout(runtime, DROPJIT_DROPOUT, keys, input, 0.5, y, &options)) ==
          "ok");
    return test::pattern(y.tensor);
  };
  const std::string first = test::stream(dj::key(42), 0.5, 20);
  CHECK(masks(key, x, no_options) == test::stream(dj::key(42), 0.5, 60));
  CHECK(masks(key, x, batched<shared, 0>(same)) == first + first + first);
  CHECK(masks(key, x, batched<shared, -2>(different)) == streams(3, 20, 0.5));
  CHECK(masks(View(dj::split(dj::key(42), 3)), x, batched<0, 0>()) == streams(3, 20, 0.5));

  dropjit_options options = batched<shared, 0>();
  options.eval = 1;
  CHECK(masks(key, x, options) == std::string(60, '1'));

  const View rates = test::tensor({3}, {0, 0.25, 1});
  options = batched<shared, 0, 0>(different);
  options.p = rates;
  CHECK(masks(key, x, options) ==
        std::string(20, '1') + test::stream(child(1), 0.25, 20) + std::string(20, '0'));

  // Members that share x also share its gradient, which is the sum of theirs.
  options = {.size = sizeof options, .batch_size = 3, .randomness = different};
  const View row = full({20}, 1);
  const std::string all = masks(key, row, options);
  CHECK(all == streams(3, 20, 0.5));
  CHECK(outcome(dropjit_dropout_backward(runtime, DROPJIT_DROPOUT, key, x, 0.5, row, &options)) ==
        "ok");
  test::Numbers sums(20);
  for (std::size_t i = 0; i < all.size(); ++i) sums[i % 20] += all[i] == '1' ? 2 : 0;
  CHECK(test::values(row.tensor) == sums);

  const std::int32_t last = -1;
  const View columns = test::permuted(y.tensor, {1, 0});
  options = batched<shared, 0>(same);
  options.out_dims = &last;
  options.out_dims_count = 1;
  CHECK(outcome(dropjit_dropout(runtime, DROPJIT_DROPOUT, key, x, 0.5, columns, &options)) == "ok");
  CHECK(test::pattern(y.tensor) == first + first + first);
  CHECK(outcome(dropjit_dropout_backward(runtime, DROPJIT_DROPOUT, key, columns, 0.5, x,
                                         &options)) == "ok");
  CHECK(test::pattern(x.tensor) == first + first + first);
}

TEST_CASE_METHOD(Attempt, "C: shared masks and windows") {
  const std::int64_t row[] = {1, 8};
  const std::int64_t global[] = {1LL << 32, 8};
  std::int64_t offset[] = {1LL << 31, 0};
  options.member_rank = 2;
  options.mask_shape = row;
  CHECK(run() == "ok");
  const std::string first = test::stream(dj::key(42), 0.5, 8);
  CHECK(test::pattern(y.tensor) == first + first);

  options = {.size = sizeof options, .global_shape = global, .offset = offset, .member_rank = 2};
  for (int window = 0; window < 2; ++window, offset[0] += 2) {
    CHECK(run() == "ok");
    CHECK(test::pattern(y.tensor) == test::stream(dj::key(42), 0.5, 16, 8 * offset[0]));
  }
}

TEST_CASE("C: native_dropout, its backward, pure_dropout and to") {
  const Handle runtime;
  const View x = full({2, 20}, 3);
  const View y = full({2, 20}, 0);
  const View mask = full({2, 20}, 0, dj::DType::boolean);
  dropjit_options options = batched<shared, 0>(different);
  CHECK(outcome(dropjit_native_dropout(runtime, key, x, 0.5, y, mask, &options)) == "ok");
  CHECK(test::pattern(mask.tensor) == streams(2, 20, 0.5));
  CHECK(test::pattern(y.tensor) == streams(2, 20, 0.5));

  const View identity = test::tensor({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  const View kept = test::tensor({3}, {1, 0, 1}, dj::DType::boolean);
  options = batched<0, shared>();
  CHECK(outcome(dropjit_native_dropout_backward(runtime, identity, kept, 2, identity, &options)) ==
        "ok");
  CHECK(test::values(identity.tensor) == test::Numbers{2, 0, 0, 0, 0, 0, 0, 0, 2});

  const View generator = test::from_bits(dj::DType::uint64, {2}, {42, 0});
  CHECK(outcome(dropjit_pure_dropout(runtime, generator, x, 0.5, y, generator, nullptr)) == "ok");
  CHECK(test::pattern(y.tensor) == test::stream(child(0), 0.5, 40));
  CHECK(test::bits(generator.tensor) == words({child(1)}));
  const View next = full({2, 2}, 0, dj::DType::uint64);
  options = batched<shared, 0>(different);
  CHECK(outcome(dropjit_pure_dropout(runtime, key, x, 0.5, y, next, &options)) == "ok");
  CHECK(test::bits(next.tensor) == words({test::folded(child(0), 1), test::folded(child(1), 1)}));
  CHECK(outcome(dropjit_pure_dropout(runtime, nullptr, x, 0.5, y, nullptr, nullptr)) == "ok");
  CHECK(test::values(y.tensor) == test::Numbers(40, 3));

  using enum dj::DType;
  const View numbers = test::tensor({2}, {100, 0});
  for (const dj::DType dtype :
       {boolean, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64}) {
    const View cast = full({2}, 1, dtype);
    CHECK(outcome(dropjit_to(runtime, numbers, cast, nullptr)) == "ok");
    CHECK(test::values(cast.tensor) == test::Numbers{dtype == boolean ? 1.0 : 100.0, 0});
  }
}

TEST_CASE_METHOD(Attempt, "C: DLPack's other ways to describe a view") {
  SECTION("null strides") { x.dl.strides = y.dl.strides = nullptr; }
  SECTION("pinned memory") { x.dl.device.device_type = kDLCUDAHost; }
  SECTION("a byte offset") {
    y.dl.data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(y.dl.data) - 3);
    y.dl.byte_offset = 3;
  }
  CHECK(run() == "ok");
  CHECK(test::pattern(y.tensor) == test::stream(dj::key(42), 0.5, 16));

  const View spread =
      test::view(test::from_bits(dj::DType::uint64, {2, 2}, {42, 1, 0, 1}), 0, {2}, {2});
  View shifted = test::from_bits(dj::DType::uint64, {2, 2}, {1, 1, 42, 0});
  shifted.dl.ndim = 1;
  shifted.dl.strides = nullptr;
  shifted.dl.byte_offset = 16;
  for (const DLTensor* same_key : {&spread.dl, &std::as_const(shifted).dl}) {
    CHECK(outcome(dropjit_dropout(runtime, variant, same_key, x, 0.5, y, nullptr)) == "ok");
    CHECK(test::pattern(y.tensor) == test::stream(dj::key(42), 0.5, 16));
  }

  const View empty = dj::Tensor(nullptr, dj::DType::float32, {0, 8});
  CHECK(outcome(dropjit_dropout(runtime, variant, key, empty, 0.5, empty, nullptr)) == "ok");
}

TEST_CASE("C: every null pointer is an error that names it") {
  const Handle runtime;
  const View v = full({4}, 1);
  const auto expect = [](dropjit_status status, const std::string& name) {
    CHECK(outcome(status) == "value: " + name + " is null");
  };
  expect(dropjit_runtime_create(nullptr, nullptr), "runtime_create: runtime");
  expect(dropjit_runtime_stats(runtime, nullptr), "runtime_stats: stats");
  expect(dropjit_runtime_stats(nullptr, nullptr), "runtime_stats: runtime");
  expect(dropjit_dropout(nullptr, 0, key, v, 0.5, v, nullptr), "dropout: runtime");
  expect(dropjit_dropout(runtime, 0, nullptr, v, 0.5, v, nullptr), "dropout: key");
  expect(dropjit_dropout(runtime, 0, key, nullptr, 0.5, v, nullptr), "dropout: x");
  expect(dropjit_dropout(runtime, 0, key, v, 0.5, nullptr, nullptr), "dropout: y");
  expect(dropjit_dropout_backward(runtime, 0, key, v, 0.5, nullptr, nullptr),
         "dropout_backward: grad_x");
  expect(dropjit_native_dropout(runtime, key, v, 0.5, v, nullptr, nullptr), "native_dropout: mask");
  expect(dropjit_native_dropout_backward(runtime, nullptr, v, 2, v, nullptr),
         "native_dropout_backward: grad_y");
  expect(dropjit_pure_dropout(runtime, key, v, 0.5, v, nullptr, nullptr), "pure_dropout: next");
  expect(dropjit_pure_dropout(runtime, nullptr, v, 0.5, v, key, nullptr),
         "pure_dropout: generator");
  expect(dropjit_to(runtime, v, nullptr, nullptr), "to: y");
  expect(dropjit_fold_in_tensor(runtime, key, nullptr, key, nullptr), "fold_in: data");
  expect(dropjit_split_tensor(runtime, key, 1, nullptr, nullptr), "split: keys");
  const DLTensor no_key = dropjit_key_tensor(nullptr);
  CHECK_THAT(outcome(dropjit_dropout(runtime, 0, &no_key, v, 0.5, v, nullptr)),
             ContainsSubstring("key: tensor: data is null"));
  dropjit_runtime_destroy(nullptr);
}

TEST_CASE_METHOD(Attempt, "C: a bad tensor is refused, and nothing is written") {
  const DLTensor good = x.dl;
  const auto with = [&](const auto& spoil, const std::string& message) {
    spoil(x.dl);
    refused(message);
    x.dl = good;
  };
  std::int64_t negative[] = {2, -8};
  const std::string bad_dtype = "type: dropout: x has an unsupported dtype: ";
  with([](DLTensor& t) { t.dtype.code = kDLComplex; }, bad_dtype + "code 5, 32 bits, 1 lanes");
  with([](DLTensor& t) { t.dtype.bits = 8; }, bad_dtype + "code 2, 8 bits");
  with([](DLTensor& t) { t.dtype.lanes = 4; }, bad_dtype + "code 2, 32 bits, 4 lanes");
  with([](DLTensor& t) { t.dtype.code = kDLInt; }, "type: dropout: x must be floating-point");
  with([](DLTensor& t) { t.device = {kDLROCM, 0}; },
       "value: dropout: x is on an unsupported device: type 10");
  with([](DLTensor& t) { t.device = {kDLCUDA, -1}; }, "unsupported device: type 2, id -1");
  with([](DLTensor& t) { t.device = {kDLCUDAManaged, 1}; },
       "output 0 is on cpu, but the call runs on cuda:1");
  with([](DLTensor& t) { t.ndim = -1; }, "x has a negative ndim");
  with([](DLTensor& t) { t.ndim = 1000; }, "x: rank 1000 is past the limit");
  with([](DLTensor& t) { t.ndim = 1; }, "output 0 must have shape [2], got [2, 8]");
  with([](DLTensor& t) { t.shape = nullptr; }, "x has a null shape");
  with([&](DLTensor& t) { t.shape = negative; }, "x: shape [2, -8] has a negative extent");
  with([](DLTensor& t) { t.data = nullptr, t.byte_offset = 64; }, "x: tensor: data is null");
  with([&](DLTensor& t) { t.data = y.dl.data, t.byte_offset = 4; }, "partly overlaps");
  refused("value: dropout: p must be between 0 and 1, got 1.5", 1.5);
  CHECK(run() == "ok");
}

TEST_CASE_METHOD(Attempt, "C: bad options are refused, and nothing is written") {
  const auto with = [&](dropjit_options given, const std::string& message) {
    options = given;
    options.size = sizeof options;
    refused(message);
  };
  const std::int64_t shape[] = {2, 8};
  with(batched<shared, 0>(), "randomness is 'error'");
  with(batched<shared, 0>(3), "there is no randomness number 3");
  with(batched<shared, 2>(same), "axis 2 is out of range for rank 2");
  with(batched<0, 0>(), "argument 0 is a single key");
  with(batched<0>(), "in_dims_count must be 2, one for each input tensor, got 1");
  with({.out_dims_count = 1}, "out_dims is null, but out_dims_count is 1");
  with({.batch_size = -1}, "batch_size must not be negative");
  with({.randomness = same}, "randomness need a batch");
  with({.mask_shape = shape}, "member_rank must be between 1 and 12, got 0");
  with({.offset = shape, .member_rank = 2}, "needs a global_shape");
  variant = DROPJIT_ALPHA_DROPOUT;
  with({.mask_shape = shape, .member_rank = 2}, "only with the variant DROPJIT_DROPOUT");
  variant = 7;
  with({}, "there is no variant number 7");
  options.eval = 1;
  CHECK_THAT(outcome(dropjit_to(runtime, x, y, &options)), ContainsSubstring("draws nothing"));
}

TEST_CASE_METHOD(Attempt, "C: structs from older and newer headers") {
  for (const std::size_t size : {std::size_t{0}, sizeof options - 1, std::size_t{1} << 40}) {
    options.size = size;
    refused("options.size must be the struct's sizeof, got " + std::to_string(size));
  }
  // An older caller passes a smaller struct. The fields beyond its `size` are not read.
  options = {.size = offsetof(dropjit_options, p), .p = x, .prepare = 1};
  CHECK(run() == "ok");
  CHECK(test::pattern(y.tensor) == test::stream(dj::key(42), 0.5, 16));

  struct {
    dropjit_options known{.size = sizeof(dropjit_options) + 8};
    std::uint64_t added = 0;
  } newer;
  CHECK(outcome(dropjit_dropout(runtime, variant, key, x, 0.5, y, &newer.known)) == "ok");
  newer.added = 1;
  CHECK(outcome(dropjit_dropout(runtime, variant, key, x, 0.5, y, &newer.known)) ==
        "value: dropout: options sets a field that is newer than this release, " +
            std::string(dropjit_version()));

  dropjit_stats older{.size = offsetof(dropjit_stats, compiles), .compiles = 99};
  CHECK(outcome(dropjit_runtime_stats(runtime, &older)) == "ok");
  CHECK(older.launches == 2);
  CHECK(older.compiles == 99);
}

TEST_CASE_METHOD(Attempt, "C: a warm call allocates nothing, whatever its key and p") {
  options = batched<shared, 0>(different);
  options.prepare = 1;
  CHECK(test::allocations_in([&] { run(); }) > 0);
  CHECK(test::values(y.tensor) == test::Numbers(16, 7));

  options.prepare = 0;
  int failures = 0;
  const auto calls = [&] {
    for (int step = 0; step <= 2000; ++step) {
      const dropjit_key folded = dropjit_fold_in(seed, step);
      const DLTensor tensor = dropjit_key_tensor(&folded);
      failures += dropjit_dropout(runtime, variant, &tensor, x, step / 2000.0, y, &options);
    }
  };
  CHECK(test::allocations_in(calls) == 0);
  CHECK(failures == 0);
  CHECK(runtime.stats().traces == 1);
  CHECK(runtime.stats().launches == 2001);
}

TEST_CASE("C: options that change with every call cause few compiles") {
  const dropjit_runtime_options fresh{.size = sizeof fresh, .memory_only = 1};
  const Handle runtime(&fresh);
  const View x = full({8}, 1);
  for (int members = 2; members < 40; ++members) {
    const View y = full({members, 8}, 0);
    const dropjit_options options{
        .size = sizeof options, .batch_size = members, .randomness = different};
    CHECK(outcome(dropjit_dropout(runtime, DROPJIT_DROPOUT, key, x, 0.5, y, &options)) == "ok");
    CHECK(test::pattern(y.tensor) == streams(members, 8, 0.5));
  }
  CHECK(runtime.stats().compiles <= 6);
}

TEST_CASE("C: the host's callbacks are used, and their exceptions stop at the boundary") {
  struct Host {
    std::size_t bytes_out = 0;
    int parallel_calls = 0;
    std::vector<std::string> lines;
    std::function<bool()> allows = [] { return true; };
  } host;
  dropjit_runtime_options given{
      .size = sizeof given, .threads = 2, .memory_only = 1, .context = &host};
  given.allocate = [](void* context, size_t bytes, int32_t type, int32_t, void*) -> void* {
    CHECK(type == kDLCPU);
    if (!static_cast<Host*>(context)->allows()) return nullptr;
    static_cast<Host*>(context)->bytes_out += bytes;
    return std::malloc(bytes);
  };
  dropjit_runtime* unmade = nullptr;
  CHECK_THAT(outcome(dropjit_runtime_create(&given, &unmade)), ContainsSubstring("or neither"));
  CHECK(unmade == nullptr);
  given.deallocate = [](void* context, void* memory, size_t bytes, int32_t, int32_t, void*) {
    static_cast<Host*>(context)->bytes_out -= bytes;
    std::free(memory);
  };
  given.parallel_for = [](void* context, int32_t count, void (*task)(void*, int32_t), void* work) {
    ++static_cast<Host*>(context)->parallel_calls;
    for (int index = 0; index < count; ++index) task(work, index);
  };
  given.log = [](void* context, const char* line) {
    static_cast<Host*>(context)->lines.emplace_back(line);
  };
  {
    const Handle runtime(&given);
    const View x = full({4, 20, 1000}, 1);
    // Feature dropout stores its mask in a workspace, so the call uses the host's allocator.
    const auto run = [&](std::function<bool()> allows) {
      host.allows = std::move(allows);
      return outcome(dropjit_dropout(runtime, DROPJIT_FEATURE_DROPOUT, key, x, 0.5, x, nullptr));
    };
    CHECK_THAT(run([] { return false; }), ContainsSubstring("error: the host's allocator gave no"));
    CHECK(run([]() -> bool { throw std::bad_alloc(); }) == "error: out of host memory");
    CHECK_THAT(run([]() -> bool { throw 1; }), ContainsSubstring("error: a callback threw"));
    CHECK(run([]() -> bool { throw std::logic_error(std::string(5000, 'x')); }) ==
          "error: " + std::string(1023, 'x'));
    CHECK(run([] { return true; }) == "ok");
    CHECK(test::pattern(test::member(x.tensor, 999, 2)) == test::stream(dj::key(42), 0.5, 80));
    CHECK(host.bytes_out > 0);
    CHECK(host.parallel_calls > 0);
    CHECK(host.lines.size() == runtime.stats().compiles);
  }
  CHECK(host.bytes_out == 0);
}

TEST_CASE("C: runtimes take their cache from the options") {
  const std::string folder = std::getenv("DROPJIT_CACHE_DIR") + std::string("/from-c");
  const View x = full({5}, 1);
  const auto compiles = [&](dropjit_runtime_options options) {
    options.size = sizeof options;
    const Handle runtime(&options);
    CHECK(outcome(dropjit_dropout(runtime, DROPJIT_DROPOUT, key, x, 0.5, x, nullptr)) == "ok");
    return runtime.stats().compiles;
  };
  CHECK(compiles({.cache_directory = folder.c_str(), .cache_max_size = 1}) == 1);
  CHECK(compiles({.cache_directory = folder.c_str()}) == 1);
  CHECK(compiles({.cache_directory = folder.c_str()}) == 0);
  CHECK(compiles({.memory_only = 1, .cache_directory = folder.c_str()}) == 1);
  CHECK_THROWS_WITH(compiles({.threads = -1}), ContainsSubstring("threads must be at least 1"));
}
