#pragma once

// Traces and plans a function as the runtime does, and lets a test inspect each stage.

#include "jit/cpu/printer.hpp"
#include "jit/plan/planner.hpp"
#include "jit/runtime/definition.hpp"
#include "support/device.hpp"

namespace test {

namespace jit = dropjit::jit;

/// A float32 tensor that is never read, so it may be of any size.
inline dj::Tensor shaped(const dj::Shape& shape, dj::ViewOptions options = {}) {
  static float nowhere = 0;
  return {&nowhere, shape, std::move(options)};
}

class Planned {
 public:
  Planned(const dj::Function& function, std::vector<dj::Argument> arguments,
          const dj::JitOptions& options = {}, std::vector<dj::Tensor> outputs = {})
      : arguments_(std::move(arguments)),
        outputs_(std::move(outputs)),
        definition_(
            [=](const dj::Values& values, dj::IntegerSettings) { return function.call(values); },
            options),
        request_{arguments_, jit::unless_empty(outputs_)},
        signature_(options.name, request_),
        graph_(definition_.trace(request_)),
        planner_(*graph_, definition_.plan_request(request_, signature_), printer_) {}

  const jit::Graph& graph() const { return *graph_; }
  const jit::Planner& planner() const { return planner_; }
  const jit::PlanDetails& details() const { return planner_.details(); }
  std::size_t kernels() const { return details().kernels.size(); }
  const jit::Fusion& fusion(std::size_t step) const {
    return std::get<jit::Fusion>(details().kernels.at(step));
  }
  jit::Kernel kernel(std::size_t step) const { return std::get<jit::Kernel>(planner_.lower(step)); }

  /// Why each temporary is stored, from the first to the last.
  std::vector<jit::Reason> reasons() const {
    std::vector<jit::Reason> all;
    for (const jit::Temporary& each : details().temporaries) all.insert(all.begin(), each.reason);
    return all;
  }

 private:
  std::vector<dj::Argument> arguments_;
  std::vector<dj::Tensor> outputs_;
  jit::Definition definition_;
  jit::CallRequest request_;
  jit::Signature signature_;
  jit::cpu::LlvmPrinter printer_{jit::cpu::find_processor(""), 1};
  std::shared_ptr<const jit::Graph> graph_;
  jit::Planner planner_;
};

}  // namespace test
