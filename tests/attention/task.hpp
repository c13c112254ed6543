#pragma once

// Attention or one of its derivatives, both as the library traces it and as the tests compute it.

#include "attention/problem.hpp"
#include "reference/placement.hpp"

namespace reference::attention {

struct Task {
  dj::Function function;
  std::function<Arrays(const Arrays&)> exact;
  Arrays arguments;
};

Task forward(const Problem& problem);
/// The gradients of the inputs at `by`. The last argument is the cotangent.
Task backward(const Problem& problem, const Positions& by);
/// The result's tangent. The last arguments are the tangents of the inputs at `by`.
Task tangent(const Problem& problem, const Positions& by);
/// The result, the gradients of all inputs, and then the tangent. The cotangent follows the
/// problem's arguments, and the tangents follow that.
Task all_three(const Problem& problem);

/// The `vjp` and the `jvp` of any task. Their reference results come from central differences.
Task pulled(const Task& task, const Positions& by);
Task pushed(const Task& task, const Positions& by);

/// A runtime with one thread, so that the same kernels run on any machine.
const dj::Runtime& one_thread();
/// Compiles `function` to generic kernels. All shapes share them, which keeps the tests quick.
dj::Compiled generic(const dj::Function& function, const dj::Runtime& runtime = one_thread());
Arrays results_of(const Task& task, const dj::Runtime& runtime = one_thread());

bool is_zero(const Array& x);
/// The largest magnitude in `x`, ignoring NaNs, but at least 1. Errors are relative to it.
double magnitude(const Array& x);
/// The relative error that is allowed in `dtype`.
double tolerance(DType dtype);
/// Describes the first place where `actual` is further from the task's exact results than the
/// tolerance, or returns `no_mismatch`. `least` is a floor on the tolerance, for exact results that
/// have an error of their own.
std::string inaccuracy(const Task& task, const Arrays& actual, double least = 0);

}  // namespace reference::attention
