#pragma once

#include <dropjit/runtime.hpp>

#include <vector>

#include "c/operation.hpp"

/// The object behind a `dropjit_runtime*` handle: a runtime, with a compiled function for each
/// operation.
struct dropjit_runtime {
  explicit dropjit_runtime(dropjit::RuntimeOptions options);

  const dropjit::Configurable& compiled(dropjit::c::Operation operation) const {
    return operations_[static_cast<std::size_t>(operation)];
  }
  const dropjit::Runtime& runtime() const { return runtime_; }

 private:
  dropjit::Runtime runtime_;
  std::vector<dropjit::Configurable> operations_;
};
