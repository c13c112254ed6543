#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <mutex>

#include "jit/cpu/llvm.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

#define DROPJIT_REGISTER(backend)        \
  LLVMInitialize##backend##TargetInfo(); \
  LLVMInitialize##backend##Target();     \
  LLVMInitialize##backend##TargetMC();   \
  LLVMInitialize##backend##AsmPrinter()

void register_backends() {
#ifdef DROPJIT_LLVM_X86
  DROPJIT_REGISTER(X86);
#endif
#ifdef DROPJIT_LLVM_AArch64
  DROPJIT_REGISTER(AArch64);
#endif
}

/// Keeps LLVM's complaints, which it would otherwise print before it exits.
class Diagnostics : public llvm::DiagnosticHandler {
 public:
  explicit Diagnostics(std::string& errors) : errors_(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    if (info.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream stream(errors_);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

 private:
  std::string& errors_;
};

std::unique_ptr<llvm::Module> parse(std::string_view source, llvm::LLVMContext& context) {
  llvm::SMDiagnostic problem;
  const std::string terminated(source);
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(terminated, problem, context);
  if (!module) {
    fail<Error>("LLVM cannot parse line {} of a kernel: {}: {}", problem.getLineNo(),
                problem.getMessage().str(), problem.getLineContents().str());
  }
  // Code generation aborts the process on bad IR.
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*module, &stream)) fail<Error>("LLVM rejects a kernel: {}", faults);
  return module;
}

class LlvmCompiler : public Compiler {
 public:
  explicit LlvmCompiler(const Processor& processor)
      : processor_(processor),
        toolchain_{.compiler = "LLVM " LLVM_VERSION_STRING,
                   .options = "tti always-inline mem2reg early-cse dce O2 pic",
                   .target = processor.name,
                   .features = processor.triple + " " + processor.features} {}

  const Toolchain& toolchain() const override { return toolchain_; }

  // A context and a machine for each compile let any number of threads compile at once.
  std::string compile(std::string_view source) const override {
    const DelayFork delay_fork;
    const DefaultFloatMode float_mode;
    std::string errors;
    llvm::LLVMContext context;
    context.setDiagnosticHandler(std::make_unique<Diagnostics>(errors));
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine();
    const std::unique_ptr<llvm::Module> module = parse(source, context);
    module->setDataLayout(machine->createDataLayout());
    module->setTargetTriple(triple());

    // The text is vectorised and hoisted already, so the optimiser has next to nothing to add.
    llvm::SmallVector<char, 0> object;
    llvm::raw_svector_ostream stream(object);
    llvm::legacy::PassManager passes;
    // Without this, code generation assumes the least, and takes masked accesses a lane at a time.
    passes.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
    passes.add(llvm::createAlwaysInlinerLegacyPass());
    passes.add(llvm::createPromoteMemoryToRegisterPass());
    passes.add(llvm::createEarlyCSEPass());
    passes.add(llvm::createDeadCodeEliminationPass());
    if (machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile)) {
      fail<Error>("LLVM cannot write object files for {}", processor_.triple);
    }
    passes.run(*module);
    if (!errors.empty()) fail<Error>("LLVM cannot compile a kernel: {}", errors);
    return {object.begin(), object.end()};
  }

 private:
#if LLVM_VERSION_MAJOR >= 21
  llvm::Triple triple() const { return llvm::Triple(processor_.triple); }
#else
  const std::string& triple() const { return processor_.triple; }
#endif

  std::unique_ptr<llvm::TargetMachine> make_machine() const {
    static std::once_flag registered;
    std::call_once(registered, register_backends);

    std::string problem;
    const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple(), problem);
    if (backend == nullptr) {
      fail<Error>("this build cannot compile for {}: it needs DROPJIT_CROSS_TARGETS=ON",
                  processor_.triple);
    }
    const std::string cpu = processor_.name == "aarch64" ? "generic" : processor_.name;
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
        triple(), cpu, processor_.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
  }

  Processor processor_;
  Toolchain toolchain_;
};

}  // namespace

std::unique_ptr<Compiler> make_compiler(const Processor& processor) {
  return std::make_unique<LlvmCompiler>(processor);
}

}  // namespace dropjit::jit::cpu
