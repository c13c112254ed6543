#pragma once

// A back end that compiles in no time, so that tests can afford races and thousands of kernels.

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "jit/cache/kernel_cache.hpp"
#include "jit/text/format.hpp"

namespace dropjit::test {

struct FakeCompiler final : jit::Compiler {
  const jit::Toolchain& toolchain() const override { return tools; }

  std::string compile(std::string_view source) const override {
    ++compiles;
    if (on_compile) on_compile(source);
    return binary_of(source);
  }

  std::string binary_of(std::string_view source) const {
    return jit::text("{} {} {} {}: {}", tools.compiler, tools.options, tools.target, tools.features,
                     source);
  }

  jit::Toolchain tools{"Fake 1.0", "-O2", "abacus", "+beads,+rods"};
  std::function<void(std::string_view source)> on_compile;
  mutable std::atomic<int> compiles = 0;
};

struct FakeCode final : jit::Code {
  std::string binary;
};

struct FakeBackend final : jit::Backend {
  Device device() const override { return place; }
  const jit::Compiler& compiler() const override { return fake; }

  std::shared_ptr<const jit::Code> load(std::string_view binary) override {
    if (on_load) on_load(binary);
    const auto unload = [this](const FakeCode* code) {
      delete code;
      --loaded;
      if (on_unload) on_unload();
    };
    const std::shared_ptr<FakeCode> code(new FakeCode, unload);
    code->binary = binary;
    ++loaded;
    return code;
  }

  const jit::Printer& printer() const override { throw Error("a cache prints nothing"); }
  std::shared_ptr<void> allocate(std::size_t /*bytes*/, void* /*stream*/) override {
    throw Error("a cache allocates no results");
  }
  void run(const jit::Call& /*call*/) override { throw Error("a cache runs nothing"); }

  FakeCompiler fake;
  Device place;
  std::function<void(std::string_view binary)> on_load;
  std::function<void()> on_unload;
  std::atomic<int> loaded = 0;
};

/// A different kernel for each `number`. Its entry takes a little over twice `padding` bytes.
inline jit::KernelText numbered_step(int number, std::size_t padding = 0) {
  jit::KernelText step;
  step.description = {.program = "block",
                      .kernel = "1 of 1",
                      .shapes = jit::text("key, [{}, 16]", number),
                      .strides = "-, [16, 1]",
                      .dtypes = "uint64, float32",
                      .batching = "none"};
  step.source = jit::text("; kernel {}\n{}", number, std::string(padding, ' '));
  return step;
}

/// Whether the cache gives the code that belongs to `step`.
inline bool serves(jit::KernelCache& cache, FakeBackend& backend, const jit::KernelText& step) {
  const auto kernel = cache.load(step, backend);
  return dynamic_cast<const FakeCode&>(*kernel->code).binary == backend.fake.binary_of(step.source);
}

}  // namespace dropjit::test
