// A host that loads the library with dlopen, as a language binding does, at awkward moments.

#include <dropjit/dropjit.h>

#include <dlfcn.h>

#include <atomic>
#include <thread>
#include <vector>

#include "embedding/scenario.hpp"
#include "embedding/surroundings.hpp"
#include "support/stream.hpp"

namespace {

void* open_library(const char* path, int scope) {
  void* library = dlopen(path, RTLD_NOW | scope);
  if (library == nullptr) std::fprintf(stderr, "%s\n", dlerror());
  EXPECT(library != nullptr);
  return library;
}

template <class Result, class... Parameters>
Result call(void* library, const std::string& name, Parameters... arguments) {
  void* function = dlsym(library, name.c_str());
  EXPECT(function != nullptr);
  return reinterpret_cast<Result (*)(Parameters...)>(function)(arguments...);
}

/// Makes a runtime, so that it has to compile, and holds its dropout against the stream.
void use_dropjit(void* library, int threads = 1) {
  const dropjit_runtime_options options{
      .size = sizeof options, .threads = threads, .memory_only = 1};
  dropjit_runtime* runtime = nullptr;
  EXPECT(call<dropjit_status>(library, "dropjit_runtime_create", &options, &runtime) == DROPJIT_OK);

  std::int64_t size = threads == 1 ? 64 : 100'000;
  std::vector<float> values(size, 1);
  const dropjit_tensor x = test::vector_view(values.data(), &size);
  const dropjit_key seed{42, 0};
  const auto key = call<dropjit_tensor>(library, "dropjit_key_tensor", &seed);
  const auto drop = [&](double p) {
    return call<dropjit_status>(library, "dropjit_dropout", runtime,
                                dropjit_variant{DROPJIT_DROPOUT}, &key, &x, p, &x,
                                static_cast<const dropjit_options*>(nullptr));
  };
  EXPECT(drop(2) == DROPJIT_VALUE_ERROR);
  EXPECT(drop(0.5) == DROPJIT_OK);
  for (std::int64_t i = 0; i < size; i += size / 64) {
    EXPECT(values[i] == (test::keeps(dj::Key(42, 0), i, 0.5) ? 2.0F : 0.0F));
  }
  call<void>(library, "dropjit_runtime_destroy", runtime);
}

/// Compiles and runs a function through another LLVM's C interface.
void use_llvm(void* llvm) {
  for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
    call<void>(llvm, std::string("LLVMInitialize" DROPJIT_NATIVE_ARCH) + part);
  }
  const std::string text = "define i32 @answer() { ret i32 42 }";
  void* source =
      call<void*>(llvm, "LLVMCreateMemoryBufferWithMemoryRangeCopy", text.data(), text.size(), "");
  void* context = call<void*>(llvm, "LLVMContextCreate");
  void* module = nullptr;
  void* engine = nullptr;
  char* error = nullptr;
  EXPECT(call<int>(llvm, "LLVMParseIRInContext", context, source, &module, &error) == 0);
  EXPECT(call<int>(llvm, "LLVMCreateJITCompilerForModule", &engine, module, 0U, &error) == 0);
  const auto answer = call<std::uintptr_t>(llvm, "LLVMGetFunctionAddress", engine, "answer");
  EXPECT(answer != 0 && reinterpret_cast<int (*)()>(answer)() == 42);
  call<void>(llvm, "LLVMDisposeExecutionEngine", engine);
  call<void>(llvm, "LLVMContextDispose", context);
}

// Both go into the global scope, where each could capture the other's symbols.
void llvm_first(const char* path) {
  void* llvm = open_library(path, RTLD_GLOBAL);
  use_llvm(llvm);
  use_dropjit(open_library(DROPJIT_LIBRARY, RTLD_GLOBAL));
  use_llvm(llvm);
}

void llvm_second(const char* path) {
  void* library = open_library(DROPJIT_LIBRARY, RTLD_GLOBAL);
  use_dropjit(library);
  use_llvm(open_library(path, RTLD_GLOBAL));
  use_dropjit(library);
}

/// Threads, thread-local state and fork handlers all outlive the handle.
void close_and_reopen() {
  for (int round = 0; round < 3; ++round) {
    std::thread([] {
      void* library = open_library(DROPJIT_LIBRARY, RTLD_LOCAL);
      use_dropjit(library, 2);
      EXPECT(dlclose(library) == 0);
    }).join();
    EXPECT(test::succeeds_in_child([] {}));
  }
}

void surroundings() {
  const test::Surroundings before = test::surroundings();
  void* library = open_library(DROPJIT_LIBRARY, RTLD_LOCAL);
  EXPECT(test::surroundings() == before);
  use_dropjit(library);
  EXPECT(test::surroundings() == before);
}

/// The child's OpenMP pool has lost its threads, whoever started them.
void fork_after_openmp(bool loaded) {
  if (loaded) use_dropjit(open_library(DROPJIT_LIBRARY, RTLD_LOCAL), 2);
  std::atomic<int> team = 0;
#pragma omp parallel num_threads(2)
  ++team;
  EXPECT(team == 2);
  EXPECT(
      test::succeeds_in_child([] { use_dropjit(open_library(DROPJIT_LIBRARY, RTLD_LOCAL), 2); }));
}

void exit_amid_threads() {
  static std::atomic<int> compiles = 0;
  static void* library = nullptr;
  static constexpr auto await_compiles = [] {
    for (const int target = compiles + 4; compiles < target;) usleep(1000);
  };
  // Registered before the library is loaded, so it runs after any destructor of the library's.
  std::atexit([] {
    await_compiles();
    use_dropjit(library);
  });
  library = open_library(DROPJIT_LIBRARY, RTLD_LOCAL);
  for (int thread = 0; thread < 2; ++thread) {
    std::thread([] {
      for (;; ++compiles) use_dropjit(library);
    }).detach();
  }
  await_compiles();
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_scenario(argc, argv,
                            {{"llvm_first", [&] { llvm_first(argv[2]); }},
                             {"llvm_second", [&] { llvm_second(argv[2]); }},
                             {"dlclose", close_and_reopen},
                             {"surroundings", surroundings},
                             {"fork_after_loading", [] { fork_after_openmp(true); }},
                             {"fork_before_loading", [] { fork_after_openmp(false); }},
                             {"exit_amid_threads", exit_amid_threads}});
}
