#include "jit/cpu/processor.hpp"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <set>

#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

constexpr const char* x86_triple = "x86_64-unknown-linux-gnu";
constexpr const char* arm_triple = "aarch64-unknown-linux-gnu";
#if defined(__x86_64__)
constexpr const char* host_triple = x86_triple;
#else
constexpr const char* host_triple = arm_triple;
#endif

using Features = std::set<std::string>;

Features host_features() {
  Features features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.insert((feature.getValue() ? "+" : "-") + feature.getKey().str());
  }
  return features;
}

Features level_features(const std::string& name) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::X86::getFeaturesForCPU(name, names);
  Features features;
  for (const llvm::StringRef feature : names) features.insert("+" + feature.str());
  return features;
}

Processor make_processor(const std::string& triple, const std::string& name,
                         const Features& features) {
  return {.triple = triple,
          .name = name,
          .features = join(features, ","),
          .lanes = features.contains("+avx512bw") ? 16 : 8,
          .counters = features.contains("+avx512bw") ? 32 : 8,
          .has_mask_registers = features.contains("+avx512bw"),
          .can_stream = features.contains("+avx2"),
          .narrows_bfloat16 = features.contains("+avx512bf16") && features.contains("+avx512dq"),
          .converts_float16 = triple == arm_triple || features.contains("+f16c"),
          .widens_lone_float16 = features.contains("+f16c"),
          .rounds_int64_once = triple != arm_triple};
}

}  // namespace

Processor find_processor(const std::string& name) {
  const DelayFork delay_fork;
  if (name.empty()) {
    return make_processor(host_triple, llvm::sys::getHostCPUName().str(), host_features());
  }
  if (name == "aarch64") return make_processor(arm_triple, name, {});
  for (const char* level : {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    if (name == level) return make_processor(x86_triple, name, level_features(name));
  }
  fail("unknown CPU target '{}': use x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64",
       one_line(name));
}

void require_runnable(const Processor& processor) {
  const DelayFork delay_fork;
  if (processor.triple != host_triple)
    fail("this machine cannot run code for {}", processor.triple);
  const std::string wanted = "," + processor.features + ",";
  for (const std::string& feature : host_features()) {
    const std::string name = feature.substr(1);
    if (feature[0] == '-' && wanted.find(",+" + name + ",") != std::string::npos) {
      fail("this machine cannot run code for {}: it lacks {}", processor.name, name);
    }
  }
}

}  // namespace dropjit::jit::cpu
