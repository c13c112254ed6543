#pragma once

#include "jit/runtime/context.hpp"
#include "jit/runtime/definition.hpp"
#include "jit/runtime/held_kernels.hpp"
#include "jit/runtime/plan_cache.hpp"

namespace dropjit::jit {

/// A compiled function: takes a call from its signature to a plan, to kernels, to a launch.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<Context> context, Definition definition);

  /// Returns the outputs if it allocated them.
  Tensors call(const CallRequest& request);
  void prepare(const CallRequest& request);

  Context& context() const { return *context_; }
  const Definition& definition() const { return definition_; }

 private:
  /// The checked plan for a call, with its kernels loaded and held in `kernels`.
  std::shared_ptr<Executable> resolve(const CallRequest& request, const Signature& signature,
                                      HeldKernels& kernels, bool prepares);
  /// Plans a call and loads its kernels. If `known` is not null, the new plan reuses its graph and
  /// replaces it.
  std::shared_ptr<Executable> build(const CallRequest& request, const Signature& signature,
                                    const Executable* known, bool hot, HeldKernels& kernels);

  std::shared_ptr<Context> context_;
  Definition definition_;
  PlanCache plans_;
  Specializer specializer_;
};

}  // namespace dropjit::jit
