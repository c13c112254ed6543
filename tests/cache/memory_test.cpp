// The memory cache, its threads, and the log.

#include <latch>
#include <thread>
#include <vector>

#include "cache/fakes.hpp"
#include "cache/scratch.hpp"
#include "jit/cache/entry.hpp"

namespace dropjit::test {
namespace {

using jit::KernelCache;

/// Runs `work(i)` on `count` threads that start together. Returns how many returned true.
template <class Work>
int count_on_threads(int count, const Work& work) {
  std::atomic<int> successes = 0;
  std::latch start(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      if (work(i)) ++successes;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return successes;
}

/// Slows a compile down, so that the other threads arrive during it. A test must pass even if they
/// do not.
void dawdle(std::string_view /*source*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
}

/// A thread that is stuck in the compile of kernel 0 for as long as this object lives.
class StuckCompile {
 public:
  StuckCompile(KernelCache& cache, FakeBackend& backend) {
    backend.fake.on_compile = [this, process = getpid()](std::string_view source) {
      if (source != numbered_step(0).source || getpid() != process) return;
      entered_.count_down();
      released_.wait();
    };
    thread_ = std::jthread([&] { cache.load(numbered_step(0), backend); });
    entered_.wait();
  }
  ~StuckCompile() { released_.count_down(); }

 private:
  std::latch entered_{1};
  std::latch released_{1};
  std::jthread thread_;
};

TEST_CASE("a kernel comes from memory, else from disk, else from the compiler") {
  const Scratch scratch;
  FakeBackend backend;
  KernelCache first(scratch.options(), {});
  const auto kernel = first.load(numbered_step(1), backend);
  CHECK(first.load(numbered_step(1), backend) == kernel);
  first.touch(*kernel);
  CHECK(first.stats().compiles == 1);
  CHECK(first.stats().memory_hits == 2);
  CHECK(first.stats().disk_hits == 0);
  CHECK(first.stats().disk_writes == 1);

  KernelCache second(scratch.options(), {});
  CHECK(serves(second, backend, numbered_step(1)));
  CHECK(second.stats().disk_hits == 1);
  CHECK(second.stats().memory_hits == 0);
  CHECK(backend.fake.compiles == 1);
}

TEST_CASE("building stores a kernel and loads nothing") {
  const Scratch scratch;
  FakeBackend backend;
  KernelCache cache(scratch.options(), {});
  const jit::KernelText step = numbered_step(1);
  for (int i = 0; i < 2; ++i) {
    CHECK(cache.build(step, backend.fake) == backend.fake.binary_of(step.source));
  }
  CHECK(backend.loaded == 0);
  CHECK(serves(cache, backend, step));
  CHECK(cache.stats().compiles == 1);
  CHECK(cache.stats().disk_hits == 2);
}

TEST_CASE("each device loads its own copy of one compile") {
  const Scratch scratch;
  std::array<FakeBackend, 2> backends;
  backends[0].place = Device::cuda(0);
  backends[1].place = Device::cuda(1);
  KernelCache cache(scratch.options(), {});
  for (FakeBackend& backend : backends) backend.fake.on_compile = dawdle;
  CHECK(count_on_threads(2, [&](int i) { return serves(cache, backends[i], numbered_step(1)); }) ==
        2);
  CHECK(backends[0].loaded == 1);
  CHECK(backends[1].loaded == 1);
  CHECK(cache.stats().compiles == 1);
}

TEST_CASE("the least recently used kernel is evicted, and freed once its call ends") {
  FakeBackend backend;
  KernelCache cache({.disk = false, .max_kernels = 2}, {});
  const std::weak_ptr first = cache.load(numbered_step(1), backend);
  const std::weak_ptr second = cache.load(numbered_step(2), backend);
  cache.touch(*first.lock());
  cache.load(numbered_step(3), backend);
  CHECK(second.expired());
  CHECK(backend.loaded == 2);

  auto running = first.lock()->code;
  cache.load(numbered_step(4), backend);
  CHECK(first.expired());
  CHECK(backend.loaded == 3);
  running.reset();
  CHECK(backend.loaded == 2);
  CHECK(cache.stats().evictions == 2);
  CHECK(cache.stats().loaded_kernels == 2);
}

TEST_CASE("a cache with room for nothing still serves") {
  FakeBackend backend;
  KernelCache cache({.disk = false, .max_kernels = 0}, {});
  CHECK(serves(cache, backend, numbered_step(1)));
  CHECK(backend.loaded == 0);
}

TEST_CASE("threads that miss on one kernel share one compile") {
  FakeBackend backend;
  backend.fake.on_compile = dawdle;
  KernelCache cache({.disk = false}, {});
  CHECK(count_on_threads(8, [&](int) { return serves(cache, backend, numbered_step(1)); }) == 8);
  CHECK(backend.fake.compiles == 1);
  CHECK(backend.loaded == 1);
  CHECK(cache.stats().memory_hits == 7);
}

TEST_CASE("a failed compile reaches every waiting thread, and is not remembered") {
  FakeBackend backend;
  backend.fake.on_compile = [](std::string_view source) {
    dawdle(source);
    throw Error("out of beads");
  };
  KernelCache cache({.disk = false}, {});
  const auto hears_why = [&](int) {
    try {
      cache.load(numbered_step(1), backend);
    } catch (const Error& error) {
      return std::string_view(error.what()) == "out of beads";
    }
    return false;
  };
  CHECK(count_on_threads(4, hears_why) == 4);
  backend.fake.on_compile = {};
  CHECK(serves(cache, backend, numbered_step(1)));
  CHECK(cache.stats().compiles == 1);
}

TEST_CASE("a compile blocks neither hits nor other compiles") {
  FakeBackend backend;
  KernelCache cache({.disk = false}, {});
  cache.load(numbered_step(1), backend);
  const StuckCompile stuck(cache, backend);
  CHECK(serves(cache, backend, numbered_step(1)));
  CHECK(serves(cache, backend, numbered_step(2)));
  CHECK(cache.stats().compiles == 2);
}

TEST_CASE("a forked child waits for none of its parent's threads") {
  FakeBackend backend;
  KernelCache cache({.disk = false}, {});
  const StuckCompile stuck(cache, backend);
  // This thread holds the lock for much of the time, and allocates nothing.
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) cache.stats();
  });
  for (int i = 0; i < 20; ++i) {
    REQUIRE(wait_for(start_child([&] { return serves(cache, backend, numbered_step(0)); })) == 0);
  }
}

TEST_CASE("the lock is free while the cache compiles, loads, unloads and logs") {
  FakeBackend backend;
  std::optional<KernelCache> cache;
  int calls = 0;
  const auto take_lock = [&](auto...) {
    cache->stats();
    ++calls;
  };
  cache.emplace(CacheOptions{.disk = false, .max_kernels = 1}, take_lock);
  backend.fake.on_compile = backend.on_load = take_lock;
  backend.on_unload = take_lock;
  cache->load(numbered_step(1), backend);
  cache->load(numbered_step(2), backend);
  backend.on_unload = {};
  CHECK(calls == 7);
}

TEST_CASE("threads get the right code while the cache churns") {
  const Scratch scratch;
  FakeBackend backend;
  KernelCache cache({.directory = scratch.cache, .max_size = 4000, .max_kernels = 4}, {});
  const auto churn = [&](int thread) {
    for (int i = 0; i < 200; ++i) {
      if (!serves(cache, backend, numbered_step((i * (thread + 1)) % 40))) return false;
    }
    return true;
  };
  CHECK(count_on_threads(6, churn) == 6);
  const Stats stats = cache.stats();
  CHECK(stats.compiles + stats.disk_hits + stats.memory_hits == 6 * std::uint64_t{200});
  CHECK(stats.evictions == stats.compiles + stats.disk_hits - 4);
  CHECK(stats.disk_errors == 0);
  CHECK(backend.loaded == 4);
}

TEST_CASE("the log says how each compile differs from the nearest kernel") {
  const Scratch scratch;
  FakeBackend backend;
  Log log;
  const auto id_of = [&](const jit::KernelText& step) {
    return jit::entry_id(step.source, backend.fake.tools).substr(0, 12);
  };
  jit::KernelText step = numbered_step(8);
  const std::string first_id = id_of(step);
  {
    KernelCache earlier(scratch.options(), log.sink());
    earlier.load(step, backend);
    earlier.load(step, backend);
    REQUIRE(log.lines.size() == 1);
    CHECK(
        log.lines[0].starts_with("compiled " + first_id + " (block, kernel 1 of 1) for abacus in"));
    CHECK(log.lines[0].ends_with(": the first kernel of this program"));

    jit::KernelText far = numbered_step(100);
    far.description.dtypes = "uint64, float16";
    far.description.batching = "vmap";
    earlier.load(far, backend);
  }

  // A new cache, which can find the earlier kernels only on disk.
  KernelCache cache(scratch.options(), log.sink());
  std::string reason;
  SECTION("a shape") {
    step = numbered_step(9);
    reason = "shapes (key, [8, 16] -> key, [9, 16])";
  }
  SECTION("the compiler and its options") {
    backend.fake.tools.compiler = "Fake 2.0";
    backend.fake.tools.options = "";
    reason = "compiler (Fake 1.0 -> Fake 2.0), options (-O2 -> none)";
  }
  SECTION("the target, which accounts for the rest of the toolchain") {
    backend.fake.tools = {"Other 1.0", "-O3", "slide-rule", "+cursor"};
    reason = "target (abacus -> slide-rule)";
  }
  SECTION("one feature among many") {
    backend.fake.tools.features = "+beads,-rods";
    reason = "features (+rods -> -rods)";
  }
  SECTION("nothing that has a label") {
    step.source += "; more";
    reason = "its source text alone (other operations or alignment)";
  }
  cache.load(step, backend);
  REQUIRE(log.lines.size() == 3);
  CHECK_THAT(log.lines[2], ContainsSubstring(": differs from " + first_id + " in " + reason));
  CHECK(log.lines[2].ends_with(reason));
}

TEST_CASE("the log names eviction, and keeps to one line") {
  FakeBackend backend;
  Log log;
  KernelCache cache({.disk = false, .max_kernels = 1}, log.sink());
  jit::KernelText other = numbered_step(2);
  other.description.program = "two\nlines\x1b[2J";
  for (const auto& step : {numbered_step(1), other, numbered_step(1)}) cache.load(step, backend);
  REQUIRE(log.lines.size() == 3);
  CHECK_THAT(log.lines[1], ContainsSubstring("(two?lines?[2J, kernel"));
  CHECK_THAT(log.lines[1], ContainsSubstring("the first kernel of this program"));
  CHECK_THAT(log.lines[2], ContainsSubstring("evicted"));
}

}  // namespace
}  // namespace dropjit::test
