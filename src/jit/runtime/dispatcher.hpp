#pragma once

#include <dropjit/runtime.hpp>

#include "jit/graph/graph.hpp"
#include "jit/runtime/context.hpp"
#include "jit/runtime/plan_cache.hpp"

namespace dropjit::jit {

/// A compiled function: takes a call from its signature to a plan, to kernels, to a launch.
class Dispatcher {
 public:
  /// What is traced.
  using Body = std::function<Values(const Values& arguments, Settings settings)>;

  Dispatcher(std::shared_ptr<Context> context, Body body, JitOptions options);

  /// Returns the outputs if it allocated them.
  Tensors call(const Request& request);
  void prepare(const Request& request);
  std::vector<TensorType> result_types(std::span<const Argument> arguments);
  /// The kernels for `target`, with their binaries if `compile`.
  std::vector<KernelImage> images(std::span<const Argument> arguments, const Target& target,
                                  bool compile);

 private:
  class Kernels;

  std::shared_ptr<const Graph> trace(const Request& request);
  bool is_always_generic(std::span<const Argument> arguments) const;
  PlanRequest plan_request(const Request& request, const Signature& signature) const;
  /// Plans a call and loads its kernels. It may replace one that is `known`.
  std::shared_ptr<Executable> build(const Request& request, const Signature& signature,
                                    const Executable* known, bool hot, Kernels& kernels);
  /// The checked plan for a call, with its kernels loaded and held in `kernels`.
  std::shared_ptr<Executable> resolve(const Request& request, const Signature& signature,
                                      Kernels& kernels, bool prepares);

  std::shared_ptr<Context> context_;
  Body body_;
  JitOptions options_;
  PlanCache plans_;
  Budget budget_;  ///< Its accounts are the dtypes and ranks of the arguments.
};

}  // namespace dropjit::jit
