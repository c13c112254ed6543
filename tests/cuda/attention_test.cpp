// CUDA has no attention kernel, so there the operation expands to ordinary ones.

#include "attention/task.hpp"
#include "support/catch.hpp"

namespace reference::attention {

TEST_CASE("Attention and its derivatives expand to ordinary operations", "[cuda]") {
  Problem problem = usual_problem({4}, {2}, 3, 10);
  // The first query sees nothing.
  problem.is_causal = true;
  problem.global_shape = {4, 9, 13};
  problem.offset = {0, 2, 3};
  const Task task = all_three(problem);
  const Placement placement(task.arguments);
  const dj::Compiled compiled = generic(task.function);
  CHECK_THAT(compiled.explain(placement.arguments()), !ContainsSubstring("a custom one"));
  CHECK(inaccuracy(task, placement.call(compiled)) == no_mismatch);
}

}  // namespace reference::attention
