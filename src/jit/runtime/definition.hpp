#pragma once

#include <dropjit/runtime.hpp>

#include "jit/graph/graph.hpp"
#include "jit/plan/request.hpp"
#include "jit/runtime/signature.hpp"

namespace dropjit::jit {

/// What the user gave to `Runtime::jit`: a function, and how to compile it.
class Definition {
 public:
  using Body = std::function<Values(const Values& arguments, IntegerSettings settings)>;

  Definition(Body body, JitOptions options);

  const std::string& name() const { return options_.name; }
  Specialize specialize() const { return options_.specialize; }

  /// Runs the function on values that stand for the call's arguments.
  std::shared_ptr<const Graph> trace(const CallRequest& request) const;

  /// The planner's input for this call. Its `generic` is set only if the options make every plan
  /// generic. Otherwise the dispatcher decides.
  PlanRequest plan_request(const CallRequest& request, const Signature& signature) const;

 private:
  bool is_always_generic(std::span<const Argument> arguments) const;

  Body body_;
  JitOptions options_;
};

}  // namespace dropjit::jit
