#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <cmath>
#include <cstring>

#include "jit/cpu/llvm.hpp"
#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error, std::string_view detail = {}) {
  if (error)
    fail<Error>("ORC cannot load a kernel: {}{}", detail, llvm::toString(std::move(error)));
}

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  auto control = orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  check(control.takeError());
  return std::move(*control);
}

/// Each kernel has an ORC session to itself. Kernels then share no lock and no symbol table, and
/// ending the session gives back all of a kernel's memory.
class OrcKernel : public LinkedKernel {
 public:
  OrcKernel() : session_(this_process()), linker_(session_) {
    session_.setErrorReporter(
        [this](llvm::Error error) { reported_ += llvm::toString(std::move(error)) + ": "; });
  }

  ~OrcKernel() override {
    const DelayFork delay_fork;
    llvm::consumeError(session_.endSession());
  }

  void load(std::string_view object) {
    orc::JITDylib& library = session_.createBareJITDylib("kernel");
    check(library.define(orc::absoluteSymbols(allowed_symbols())));
    check(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    auto symbol = session_.lookup({&library}, "kernel");
    llvm::Error error = symbol.takeError();
    check(std::move(error), reported_);
    entry = symbol->getAddress().toPtr<Entry>();
  }

 private:
  /// All that a kernel may call. Nothing is looked up in the process. LLVM emits the first two
  /// for a processor that has no fused multiply-add.
  orc::SymbolMap allowed_symbols() {
    orc::SymbolMap symbols;
    const auto allow = [&](llvm::StringRef name, auto* function) {
      symbols[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                        llvm::JITSymbolFlags::Exported};
    };
    allow("fma", static_cast<double (*)(double, double, double)>(&::fma));
    allow("fmaf", &::fmaf);
    allow("memset", &::memset);
    return symbols;
  }

  std::string reported_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
};

}  // namespace

std::shared_ptr<const LinkedKernel> link(std::string_view object) {
  const DelayFork delay_fork;
  auto kernel = std::make_shared<OrcKernel>();
  kernel->load(object);
  return kernel;
}

}  // namespace dropjit::jit::cpu
