#pragma once

// What the machinery asks of an operation. The answers are in src/rules.

#include <dropjit/value.hpp>

#include <span>
#include <string_view>
#include <vector>

#include "jit/emit/builder.hpp"
#include "jit/emit/custom.hpp"

namespace dropjit::jit {

struct Node;

/// How the transforms and the planner treat a primitive. Whatever must decide for every family is
/// a switch that has to name them all, so a new one does not compile until each has handled it.
enum class Family : std::uint8_t {
  input,      ///< An argument of the traced function, or a value it captured from an outer trace.
  constant,   ///< A scalar that may be written into a kernel's text.
  parameter,  ///< A trace-time scalar or key that is passed at launch instead.
  captured,   ///< A captured tensor.
  iota,       ///< The sum of each index times its entry in `dims`.
  pointwise,  ///< Its operands have the result's shape.
  view,       ///< Reads its operand at another index.
  reshape,    ///< Keeps the elements in row-major order.
  cat,        ///< Its operands, none of them empty along axis `dims[0]`, end to end along it.
  reduce,     ///< Along the axes `dims`, which ascend, have more than one term each, and stay.
  barrier,    ///< Its operand, held in memory with consecutive elements along the last axis.
  pack,       ///< Booleans as bits along the last axis.
  unpack,     ///< The reverse. Its operand is a barrier.
  joint,      ///< Has several results, and `JointRules`. Its own type means nothing.
  result,     ///< Result `dims[0]` of its operand, a joint node. They all follow that, in order.
};

/// Where the transforms find a node's batching rule and derivatives.
enum class RuleSource : std::uint8_t {
  primitive,  ///< In its `Primitive`, unless it has no operands and so needs none.
  joint,      ///< In its `JointRules`.
  operand,    ///< Those of its operand have dealt with it.
};

constexpr RuleSource rule_source(Family family) {
  switch (family) {
    case Family::joint: return RuleSource::joint;
    case Family::result: return RuleSource::operand;
    case Family::input:
    case Family::constant:
    case Family::parameter:
    case Family::captured:
    case Family::iota:
    case Family::pointwise:
    case Family::view:
    case Family::reshape:
    case Family::cat:
    case Family::reduce:
    case Family::barrier:
    case Family::pack:
    case Family::unpack: break;
  }
  return RuleSource::primitive;
}

/// An affine map from one index space to another, in which each axis moves at most one other.
struct IndexMap {
  static constexpr std::int64_t nowhere = -1;

  Dims axis;   ///< For each axis of the first space, the axis of the second that it moves.
  Dims step;   ///< By how much.
  Dims start;  ///< Where the first space's origin lies in the second.

  friend bool operator==(const IndexMap&, const IndexMap&) = default;
};

/// An operand under vmap. If it is batched, its first axis is the batch.
struct Batched {
  Value value;
  bool batched = false;
};

/// A node, and the values of its operands and result in the running trace.
struct Application {
  const Node& node;
  std::span<const Value> operands;
  const Value& result;
};

/// Applies a node to a batch of `size`, given that some operand is batched. The batch comes first.
using BatchingRule = Value (*)(const Node& node, std::span<const Batched> operands,
                               std::int64_t size);

/// Carries `d` between floating-point operand `which` and the result. No value means zero.
using DerivativeRule = Value (*)(const Application& at, std::size_t which, const Value& d);

/// A node of one operand, and the cotangent of its result.
struct Use {
  const Node& node;
  Value cotangent;
};

/// Computes one element from the operands' elements.
using ScalarBody = Expr (*)(const Node& node, std::span<const Expr> operands);

/// A joint node, and the values of its operands and results in the running trace.
struct JointApplication {
  const Node& node;
  std::span<const Value> operands;
  std::span<const Value> results;
};

/// What a plan is made for.
struct Hardware {
  DeviceKind device = DeviceKind::cpu;
  int threads = 1;  ///< Of a CPU. They may decide how work is cut up, but never a result's bits.
};

/// The rules of a primitive that computes several results at once. A *residual* is a result that
/// the operation does not hand to its caller, and that only the derivatives use. Like any other it
/// can have a derivative of its own, which is what makes higher derivatives right.
///
/// Among derivatives, no value means zero.
struct JointRules {
  /// Each result for a batch of `size`, given that some operand is batched.
  std::vector<Batched> (*batch)(const Node& node, std::span<const Batched> operands,
                                std::int64_t size) = nullptr;
  /// From a tangent for each operand, to one for each result.
  Values (*jvp)(const JointApplication& at, std::span<const Value> tangents) = nullptr;
  /// From a cotangent for each result, to one for each operand. Only those `wanted` are used.
  Values (*vjp)(const JointApplication& at, std::span<const Value> cotangents,
                const std::vector<bool>& wanted) = nullptr;
  /// The results in other operations, for a device that has no kernel below.
  Values (*expand)(const Node& node, std::span<const Value> operands,
                   const Hardware& hardware) = nullptr;

  using KernelRule = CustomKernel (*)(const Node& node, const CustomLayout& layout);
  KernelRule cpu_kernel = nullptr;
  KernelRule cuda_kernel = nullptr;

  KernelRule kernel_for(DeviceKind device) const {
    return device == DeviceKind::cpu ? cpu_kernel : cuda_kernel;
  }
};

struct Primitive {
  std::string_view name;
  Family family;
  BatchingRule batch = nullptr;
  DerivativeRule jvp = nullptr;  ///< From an operand's tangent to its share of the result's.
  DerivativeRule vjp = nullptr;  ///< From the result's cotangent to an operand's.
  /// In place of `jvp`, where the shares are parts of the result and adding them would waste work.
  Value (*jvp_together)(const Application& at, std::span<const Value> tangents) = nullptr;
  /// Likewise in place of `vjp`: the cotangent that `operand` gets from all such uses of it.
  Value (*vjp_together)(const Value& operand, std::span<const Use> uses) = nullptr;
  ScalarBody body = nullptr;  ///< Of a pointwise primitive.
  Op combine = Op::add;       ///< Of a reduction.
  /// Of a view: from the result's indices to the operand's.
  IndexMap (*index_map)(const Node& node, const Shape& operand) = nullptr;
  /// Throws if the operand's value is bad. Called whenever that is a host scalar.
  void (*check)(std::string_view operation, double value) = nullptr;
  const JointRules* joint = nullptr;  ///< Of a joint primitive, in place of the rules above.
  bool draws = false;   ///< Whether it draws random numbers from its first operand, a key.
  bool costly = false;  ///< Whether its body takes several times as long as a load from memory.
};

}  // namespace dropjit::jit
