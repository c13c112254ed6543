#pragma once

#include <deque>
#include <memory>

#include "c/programs.hpp"
#include "jit/runtime/dispatcher.hpp"

/// What the handle points at: a compiled function for each operation.
struct dropjit_runtime {
  explicit dropjit_runtime(dropjit::RuntimeOptions options);

  dropjit::jit::Dispatcher& dispatcher(dropjit::c::Operation operation) {
    return dispatchers_[static_cast<std::size_t>(operation)];
  }
  dropjit::Stats stats() const { return context_->stats(); }

 private:
  std::shared_ptr<dropjit::jit::Context> context_;
  std::deque<dropjit::jit::Dispatcher> dispatchers_;
};
