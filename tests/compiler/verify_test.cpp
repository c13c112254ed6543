// The library verifies whatever it prints, so every other test shows that valid programs pass.
// These tests break one rule at a time, and check that a verifier notices.

#include "jit/emit/verify.hpp"

#include "compiler/planned.hpp"
#include "compiler/product.hpp"
#include "jit/graph/verify.hpp"
#include "jit/plan/verify.hpp"
#include "support/catch.hpp"

namespace {

using namespace dropjit::jit;
using dj::Value;
using test::Planned;
using test::shaped;

/// Checks that `sound` passes its verifier, and fails with `message` after `damage`.
template <class T, class Damage>
void check_refused(T sound, const std::string& message, Damage damage) {
  CHECK_NOTHROW(verify(sound));
  damage(sound);
  CHECK_THROWS_WITH(verify(sound), ContainsSubstring(message));
}

/// `check_refused`, for damage to the first node of `family`.
template <class Damage>
void check_node_refused(const Graph& sound, Family family, const std::string& message,
                        Damage damage) {
  check_refused(sound, message, [&](Graph& graph) {
    NodeId id = 0;
    while (graph[id].family() != family) REQUIRE(++id < graph.size());
    damage(const_cast<Node&>(graph[id]));
  });
}

Access& access_to(PlanDetails& details, std::size_t step, Word::Source source) {
  auto& accesses = std::get<Fusion>(details.kernels.at(step)).accesses;
  const auto found = std::ranges::find(
      accesses, source, [](const Access& access) { return access.location.address.source; });
  REQUIRE(found != accesses.end());
  return *found;
}

Instruction& first_of(Kernel& kernel, Op op) {
  return kernel.instructions[all_of(kernel, op).at(0)];
}

}  // namespace

TEST_CASE("The graph's verifier holds each node to its family") {
  const Planned planned(
      [](const Value& x) {
        const Value y = test::silu_of_product(x, x);
        return unpack_mask(
            pack_mask(dropout(dj::key(1), reshape(sum(dj::cat({y[1], y[0]}), 0), {2, 2}), 0.5) > 0),
            2);
      },
      {shaped({2, 4, 4})});
  const Graph& graph = planned.graph();
  const std::string unsuited = "do not suit its family";
  const auto grow = [](Node& node) { node.type.shape.push_back(3); };
  for (const Family family : {Family::iota, Family::view, Family::reshape, Family::cat,
                              Family::reduce, Family::barrier, Family::pack, Family::unpack}) {
    check_node_refused(graph, family, unsuited, grow);
  }
  check_node_refused(graph, Family::parameter, "a host scalar has no axes", [&](Node& node) {
    node.type.weak = true;
    grow(node);
  });
  check_node_refused(graph, Family::pointwise, unsuited, [](Node& node) { node.operands[0] = 0; });
  check_node_refused(graph, Family::view, "= slice [0, 2, 0] %2 : float32 [4, 4]: its",
                     [](Node& node) { node.attributes.dims[1] = 2; });
  check_node_refused(graph, Family::reduce, unsuited,
                     [](Node& node) { node.type.dtype = dj::DType::int8; });
  check_node_refused(graph, Family::result, unsuited,
                     [](Node& node) { node.attributes.dims[0] = 1; });
  check_node_refused(graph, Family::view, "only a result may use a joint",
                     [](Node& node) { node.operands[0] = 1; });
  check_node_refused(graph, Family::view, "does not come before it",
                     [](Node& node) { node.operands[0] = 99; });
  check_refused(graph, "list of inputs", [](Graph& broken) { broken.inputs.clear(); });
  check_refused(graph, "output %1 is no value", [](Graph& broken) { broken.outputs[0] = 1; });
}

TEST_CASE("The plan's verifier follows every access") {
  using enum Word::Source;
  const Planned planned([](const Value& x) { return exp(tanh(-x)); }, {shaped({4, 8})},
                        {.fuse = false});
  const PlanDetails& plan = planned.details();
  check_refused(plan, "kernel 1 reads argument 0 out of bounds",
                [](PlanDetails& broken) { access_to(broken, 0, argument).offset.start = 1; });
  check_refused(plan, "kernel 3 writes result 0 out of bounds",
                [](PlanDetails& broken) { access_to(broken, 2, output).offset.strides[0] = -8; });
  check_refused(plan, "writes temporary 0 out of bounds",
                [](PlanDetails& broken) { --broken.temporaries[1].bytes; });
  check_refused(plan, "outside the workspace",
                [](PlanDetails& broken) { broken.plan.workspace_bytes = 256; });
  check_refused(plan, "kernel 1 reads temporary 0 when it does not hold its value",
                [](PlanDetails& broken) { std::swap(broken.kernels[0], broken.kernels[1]); });
  check_refused(
      plan, "kernel 2 reads temporary 0 when it does not hold its value", [](PlanDetails& broken) {
        // The second temporary moves onto the first, which its kernel is still reading.
        broken.temporaries[0].offset = access_to(broken, 1, workspace).location.address.value = 64;
      });
  check_refused(plan, "result 0 has 32 elements, but 0 are written", [](PlanDetails& broken) {
    broken.kernels.pop_back();
    broken.plan.steps.pop_back();
  });
  check_refused(plan, "writes argument 0 although it is read-only", [](PlanDetails& broken) {
    access_to(broken, 2, output).location.address.source = argument;
  });
  check_refused(plan, "no tile",
                [](PlanDetails& broken) { broken.plan.steps[0].geometry.tiles = 0; });

  const Planned joined([](const Value& v) { return dj::cat({v, -v}) * 2; }, {shaped({4})},
                       {.fuse = false});
  check_refused(joined.details(), "when it does not hold its value", [](PlanDetails& broken) {
    broken.kernels.erase(broken.kernels.begin());
    broken.plan.steps.pop_back();
  });

  const dj::Tensor x = shaped({4, 4});
  const Planned in_place([](const Value& v) { return -v; }, {x}, {}, {x});
  check_refused(in_place.details(), "after an output has overwritten it", [](PlanDetails& broken) {
    access_to(broken, 0, argument).offset.strides = {1, 4};
  });
}

TEST_CASE("The kernel's verifier checks each instruction and store") {
  const Planned planned(
      [](const Value& key, const Value& x) { return softmax(dropout(key, x, 0.1)); },
      {dj::key(1), shaped({4, 64})});
  const Kernel kernel = planned.kernel(0);
  check_refused(kernel, "wrong number of operands",
                [](Kernel& broken) { first_of(broken, Op::fma).operands.pop_back(); });
  check_refused(kernel, "does not come before it",
                [](Kernel& broken) { first_of(broken, Op::fma).operands[0] = 9999; });
  check_refused(kernel, "f64: its types do not suit",
                [](Kernel& broken) { first_of(broken, Op::load).type = Scalar::f64; });
  check_refused(kernel, "its rate does not follow",
                [](Kernel& broken) { first_of(broken, Op::load).rate = Rate::row; });
  check_refused(kernel, "its pass does not follow",
                [](Kernel& broken) { first_of(broken, Op::reduce).pass = 0; });
  check_refused(kernel, "the target cannot scale", [](Kernel& broken) {
    broken.has_scale = false;
    first_of(broken, Op::subtract).op = Op::scale;
  });
  check_refused(kernel, "no such buffer",
                [](Kernel& broken) { first_of(broken, Op::load).immediate = 7; });
  check_refused(kernel, "no such launch word",
                [](Kernel& broken) { first_of(broken, Op::word).immediate = 99; });
  check_refused(kernel, "does not reduce its columns",
                [](Kernel& broken) { broken.reduced = Reduced::none; });
  check_refused(kernel, "not of its buffer's type",
                [](Kernel& broken) { broken.stores[0].packed = true; });
  check_refused(kernel, "fixed for a tile",
                [](Kernel& broken) { broken.row_end = all_of(broken, Op::row).at(0); });
  check_refused(kernel, "it is dead", [](Kernel& broken) { broken.instructions.emplace_back(); });
}

TEST_CASE("A custom kernel is verified too") {
  const Planned planned(test::silu_of_product, {shaped({1, 2, 3}), shaped({1, 3, 2})});
  const auto framed = std::get<FramedKernel>(planned.planner().lower(0));
  check_refused(framed, "must name each operand",
                [](FramedKernel& broken) { broken.kernel.buffers.pop_back(); });
  check_refused(framed, "two things are called a",
                [](FramedKernel& broken) { broken.kernel.numbers[0].name = "a"; });
  check_refused(framed, "takes one tile",
                [](FramedKernel& broken) { broken.kernel.geometry.threads[2] = 2; });
  check_refused(framed, "only a fused kernel can", [](FramedKernel& broken) {
    broken.kernel.functions.emplace_back(
        "peek", 1, std::vector{Scalar::i64},
        [](std::span<const Expr> x) { return x[0] + x[0].builder().emit(Op::row, Scalar::i64); });
  });
  check_refused(planned.details(), "reads argument 1 out of bounds", [](PlanDetails& broken) {
    std::get<CustomCall>(broken.kernels[0]).accesses[1].offset.start = 1;
  });
}
