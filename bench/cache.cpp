// Measures how much time the disk cache saves, and how its costs grow with the number of entries.

#include <dropjit/dropjit.hpp>

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "jit/cache/disk_cache.hpp"
#include "jit/text/format.hpp"

namespace {

namespace dj = dropjit;
namespace fs = std::filesystem;
namespace jit = dropjit::jit;

/// A folder of this process's own, so that the user's cache is never touched.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) jit::fail<dj::Error>("cannot make {}", path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { fs::remove_all(path_); }

  const std::string& path() const { return path_; }

  /// Writes the files out to disk. Removing a file that is still only in memory is far cheaper,
  /// which would flatter a small cache.
  void flush() const {
    const jit::Descriptor folder(open(path_.c_str(), O_RDONLY));
    syncfs(folder.get());
  }

 private:
  std::string path_ = fs::temp_directory_path() / "dropjit-bench-XXXXXX";
};

/// All that a new runtime does before its first launch: trace, print, find or compile, and link.
dj::Stats prepare_block(const dj::CacheOptions& cache) {
  static const dj::Tensor x = dj::Tensor::empty(dj::DType::float32, {8, 128, 768});
  static const dj::Tensor bias = dj::Tensor::empty(dj::DType::float32, {768});
  const auto block = [](dj::Value key, dj::Value input, dj::Value shift, dj::Value residual) {
    return dj::dropout(key, dj::gelu(input + shift), 0.1) + residual;
  };
  const dj::Runtime runtime({.cache = cache});
  runtime
      .jit(dj::vmap(block, {.in_dims = {dj::unbatched, 0, dj::unbatched, 0},
                            .randomness = dj::Randomness::different}))
      .prepare({dj::key(1), x, bias, x});
  return runtime.stats();
}

void compile(benchmark::State& state) {
  prepare_block({.disk = false});
  while (state.KeepRunning()) prepare_block({.disk = false});
}

void disk_hit(benchmark::State& state) {
  const TemporaryFolder folder;
  const dj::CacheOptions cache{.directory = folder.path(), .max_size = 1 << 30};
  prepare_block(cache);
  while (state.KeepRunning()) {
    if (prepare_block(cache).compiles != 0) state.SkipWithError("the disk cache missed");
  }
}

/// Fills a cache with distinct entries of one size, about that of a small kernel's entry.
class Filler {
 public:
  /// The cache's limit is the size of `capacity` entries.
  Filler(const TemporaryFolder& folder, std::int64_t capacity)
      : cache_({.directory = folder.path(), .max_size = capacity * entry_size()}) {}

  static std::uint64_t entry_size() { return jit::encode_entry(entry(0)).size(); }

  void store(std::int64_t count) {
    for (; count > 0; --count) {
      const jit::Entry next = entry(stored_++);
      cache_.store(jit::entry_id(next.source, next.metadata.toolchain), next);
    }
  }

 private:
  static jit::Entry entry(std::int64_t number) {
    return {.metadata = {.description = {"block", "1 of 1", jit::text("key, [{:09}, 768]", number),
                                         "-, [768, 1]", "uint64, float32", "none"},
                         .toolchain = {"LLVM", "-O2", "x86-64", std::string(1500, 'f')},
                         .release = DROPJIT_VERSION},
            .source = jit::text("{:12000}", number),
            .binary = std::string(3000, 'b')};
  }

  jit::DiskCache cache_;
  std::int64_t stored_ = 0;
};

/// The cache is full, so the time includes measuring the folder and evicting.
void store(benchmark::State& state) {
  const TemporaryFolder folder;
  Filler filler(folder, state.range());
  filler.store(state.range());
  while (state.KeepRunning()) filler.store(1);
}

void run_program(benchmark::State& state, const TemporaryFolder& folder, std::string_view command) {
  const std::string line =
      jit::text("'{}' cache {} --dir '{}' > /dev/null", DROPJIT_PROGRAM, command, folder.path());
  if (std::system(line.c_str()) != 0) state.SkipWithError("the program failed");
}

void list(benchmark::State& state) {
  const TemporaryFolder folder;
  Filler(folder, 2 * state.range()).store(state.range());
  while (state.KeepRunning()) run_program(state, folder, "list");
  state.SetItemsProcessed(state.iterations() * state.range());
}

/// Removes half of the entries.
void prune(benchmark::State& state) {
  const TemporaryFolder folder;
  const std::int64_t half = state.range() / 2;
  const std::string command = jit::text("prune --max-size {}", half * Filler::entry_size());
  Filler filler(folder, 2 * state.range());
  filler.store(half);
  while (state.KeepRunning()) {
    state.PauseTiming();
    filler.store(half);
    folder.flush();
    state.ResumeTiming();
    run_program(state, folder, command);
  }
  state.SetItemsProcessed(state.iterations() * state.range());
}

// The type of `run` has another name in each version of the library.
const auto over_entry_counts = [](auto* run) {
  run->ArgName("entries")->Arg(1000)->Arg(3000)->Arg(10'000)->UseRealTime();
};

BENCHMARK(compile)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(disk_hit)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(store)->Apply(over_entry_counts)->Unit(benchmark::kMicrosecond)->Iterations(5000);
BENCHMARK(list)->Apply(over_entry_counts)->Unit(benchmark::kMillisecond);
BENCHMARK(prune)->Apply(over_entry_counts)->Unit(benchmark::kMillisecond)->Iterations(5);

}  // namespace

BENCHMARK_MAIN();
