#pragma once

// The interface between the compiler and a primitive. The primitives themselves are in src/rules.

#include <dropjit/value.hpp>

#include <span>
#include <string_view>
#include <vector>

#include "jit/emit/builder.hpp"
#include "jit/emit/custom.hpp"

namespace dropjit::jit {

struct Node;

/// How the transforms and the planner treat a primitive. Code that must handle every family uses a
/// switch with no default, so a new family does not compile until each such switch handles it.
enum class Family : std::uint8_t {
  input,      ///< An argument of the traced function, or a value it captured from an outer trace.
  constant,   ///< A scalar that may be written into a kernel's text.
  parameter,  ///< A scalar or key that is known in the trace, but is passed at launch.
  captured,   ///< A captured tensor.
  iota,       ///< The sum of each index times its entry in `dims`.
  pointwise,  ///< Its operands have the result's shape.
  view,       ///< Reads its operand at another index.
  reshape,    ///< Keeps the elements in row-major order.
  cat,        ///< Concatenates its operands along axis `dims[0]`. None is empty along that axis.
  reduce,     ///< Reduces the ascending axes `dims`, each longer than 1. The result keeps its rank.
  barrier,    ///< Its operand, held in memory with consecutive elements along the last axis.
  pack,       ///< Packs booleans into bits along the last axis.
  unpack,     ///< The reverse of `pack`. Its operand is a barrier.
  joint,      ///< Has several results, and `JointRules`. Its own type means nothing.
  result,     ///< Result `dims[0]` of its operand, a joint node. All results follow it, in order.
};

/// Where the transforms find a node's batching rule and derivatives.
enum class RuleSource : std::uint8_t {
  primitive,  ///< In its `Primitive`, unless it has no operands and so needs none.
  joint,      ///< In its `JointRules`.
  operand,    ///< Nowhere: the rules of its operand, a joint node, have already covered it.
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

/// An affine map from a source index space to a target index space, such as from a view to its
/// operand. A step along a source axis moves the index along at most one target axis.
struct IndexMap {
  static constexpr std::int64_t nowhere = -1;

  Dims axis;   ///< For each source axis, the target axis that it moves along, or `nowhere`.
  Dims step;   ///< For each source axis, how far one step moves along that target axis.
  Dims start;  ///< The target index of the source's origin.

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

/// Applies a node to a batch of `size` members. At least one operand is batched. The result's first
/// axis is the batch.
using BatchingRule = Value (*)(const Node& node, std::span<const Batched> operands,
                               std::int64_t size);

/// Carries the derivative `d` from floating-point operand `which` to the result (a jvp), or from
/// the result back to that operand (a vjp). An undefined `Value` stands for zero.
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

/// The hardware that a plan is made for.
struct Hardware {
  DeviceKind device = DeviceKind::cpu;
  /// The number of CPU threads. It may decide how work is divided, but never a result's bits.
  int threads = 1;
};

/// The rules of a primitive that computes several results at once. A *residual* is a result that
/// the operation does not return to its caller, and that only the derivatives use. Like any result
/// it can have a derivative of its own, so that higher derivatives come out right.
///
/// Among tangents and cotangents, an undefined `Value` stands for zero.
struct JointRules {
  /// Computes each result for a batch of `size` members. At least one operand is batched.
  std::vector<Batched> (*batch)(const Node& node, std::span<const Batched> operands,
                                std::int64_t size) = nullptr;
  /// Takes a tangent for each operand, and returns a tangent for each result.
  Values (*jvp)(const JointApplication& at, std::span<const Value> tangents) = nullptr;
  /// Takes a cotangent for each result, and returns a cotangent for each operand. The caller reads
  /// only those of the `wanted` operands.
  Values (*vjp)(const JointApplication& at, std::span<const Value> cotangents,
                const std::vector<bool>& wanted) = nullptr;
  /// Computes the results with other operations, for a device that has no custom kernel below.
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
  /// Replaces `jvp`, and takes the tangents of all operands at once. It is for a primitive such as
  /// `cat`, whose operands each fill a part of the result, so that adding shares would waste work.
  Value (*jvp_together)(const Application& at, std::span<const Value> tangents) = nullptr;
  /// Replaces `vjp` in the same way. It returns the cotangent that `operand` gets from all of these
  /// `uses` together, such as all the slices of one value.
  Value (*vjp_together)(const Value& operand, std::span<const Use> uses) = nullptr;
  ScalarBody body = nullptr;  ///< The formula of a pointwise primitive.
  Op combine = Op::add;       ///< How a reduction combines two terms.
  /// For a view, the map from the result's indices to the operand's.
  IndexMap (*index_map)(const Node& node, const Shape& operand) = nullptr;
  /// Throws if the operand's value is invalid. It is called whenever the operand is a host scalar.
  void (*check)(std::string_view operation, double value) = nullptr;
  const JointRules* joint = nullptr;  ///< For a joint primitive, replaces the rules above.
  bool draws = false;   ///< Whether it draws random numbers from its first operand, a key.
  bool costly = false;  ///< Whether its body takes several times as long as a load from memory.
};

}  // namespace dropjit::jit
