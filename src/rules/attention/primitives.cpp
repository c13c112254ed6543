// Attention and its first derivatives as joint primitives. None has a residual: a derivative's
// kernel recomputes the scores anyway, and finds each query's largest score and total weight from
// them.

#include "rules/attention/primitives.hpp"

#include <dropjit/operations.hpp>

#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "rules/attention/blocking.hpp"
#include "rules/attention/cpu_kernels.hpp"
#include "rules/attention/cuda_kernels.hpp"
#include "rules/attention/formula.hpp"
#include "rules/attention/statement.hpp"
#include "rules/linear.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;
using Operands = std::span<const Value>;

Type type_like(const Value& x) { return {x.dtype(), x.shape()}; }

Type result_type(Operands x) {
  const Value& q = x[operand::q];
  return {q.dtype(),
          inserted(without_last(q.shape(), 1), q.rank() - 1, x[operand::v].shape().back())};
}

/// The gradient of a bool mask is zero. No derivative uses it, but a program's text may.
std::vector<Type> gradient_types(Operands x) {
  const Value& mask = x[operand::mask];
  return {type_like(x[operand::q]),
          type_like(x[operand::k]),
          type_like(x[operand::v]),
          {is_floating(mask.dtype()) ? mask.dtype() : DType::float32, mask.shape()}};
}

Values record_tangent(const Values& operands, const Settings& settings);
Values record_gradients(const Values& operands, const Settings& settings);

Values record_forward(const Values& operands, const Settings& settings) {
  return {record_attention(operands, settings)};
}

/// The batch is one more leading axis, with a stride of 0 in the mask stream.
template <auto record_again>
std::vector<Batched> batch(const Node& node, std::span<const Batched> operands, std::int64_t size) {
  Values stacked;
  for (const auto& [value, batched] : operands) {
    stacked.push_back(batched ? value : broadcast_to(value, inserted(value.shape(), 0, size)));
  }
  Settings settings = Settings::of(node);
  settings.stream = inserted(settings.stream, 0, 0);
  std::vector<Batched> results;
  for (const Value& result : record_again(stacked, settings)) results.push_back({result, true});
  return results;
}

/// Default rules, based on `formula`: the derivatives differentiate it, and the primitive expands
/// to it on a device for which it has no kernel.
template <auto record_again, Formula formula>
constexpr JointRules rules_by_formula{
    .batch = batch<record_again>,
    .jvp = [](const JointApplication& at,
              Operands tangents) { return push_through(formula, at, tangents); },
    .vjp =
        [](const JointApplication& at, Operands cotangents, const std::vector<bool>& wanted) {
          return pull_through(formula, at, cotangents, wanted);
        },
    .expand = [](const Node& node, Operands x,
                 const Hardware&) { return formula(x, Settings::of(node)); },
};

Values attention_jvp(const JointApplication& at, Operands tangents) {
  if (tangents[operand::scale].defined() || tangents[operand::gain].defined()) {
    return push_through(attention_formula, at, tangents);
  }
  Settings settings = Settings::of(at.node);
  Values operands(at.operands.begin(), at.operands.end());
  for (std::size_t input = 0; input < inputs; ++input) {
    const bool given = tangents[input].defined();
    operands.push_back(given ? tangents[input] : at.operands[input]);
    if (given) settings.tangents |= 1U << input;
  }
  return record_tangent(operands, settings);
}

Values attention_vjp(const JointApplication& at, Operands cotangents,
                     const std::vector<bool>& wanted) {
  if (wanted[operand::scale] || wanted[operand::gain]) {
    return pull_through(attention_formula, at, cotangents, wanted);
  }
  Values operands(at.operands.begin(), at.operands.end());
  operands.push_back(cotangents[0]);
  return record_gradients(operands, Settings::of(at.node));
}

// The primitives that attention and its backward expand to. Expansion comes after all transforms,
// so these need no batching or derivative rules.

constexpr JointRules on_gpu_rules{.cuda_kernel = forward_on_gpu};
constexpr JointRules by_groups_rules{.cpu_kernel = gradients_by_groups_kernel};
constexpr JointRules by_queries_rules{.cpu_kernel = gradients_by_queries_kernel,
                                      .cuda_kernel = by_queries_on_gpu};
constexpr JointRules by_keys_rules{.cpu_kernel = gradients_by_keys_kernel,
                                   .cuda_kernel = by_keys_on_gpu};

constexpr Primitive joint(std::string_view name, const JointRules& rules) {
  return {.name = name, .family = Family::joint, .joint = &rules};
}

constexpr Primitive on_gpu = joint("attention", on_gpu_rules);
constexpr Primitive by_groups = joint("attention_backward_by_groups", by_groups_rules);
constexpr Primitive by_queries = joint("attention_backward_by_queries", by_queries_rules);
constexpr Primitive by_keys = joint("attention_backward_by_keys", by_keys_rules);

Values expand_attention(const Node& node, Operands x, const Hardware& /*hardware*/) {
  return record_joint(on_gpu, {result_type(x)}, Values(x.begin(), x.end()),
                      with_dtype(node, x[operand::q].dtype()));
}

/// The gradients of k and v on a GPU. There may be too few groups to fill the GPU, so each head
/// computes its own share, and an ordinary `sum` adds up each group's shares.
Values keys_gradients_by_heads(const Values& operands, const Attributes& attributes) {
  const Shape heads = operands[operand::scale].shape();
  const Shape groups = without_matrix(operands[operand::k].shape());
  const Value likes[] = {operands[operand::k], operands[operand::v]};
  if (heads == groups) {
    return record_joint(by_keys, {type_like(likes[0]), type_like(likes[1])}, operands, attributes);
  }
  const std::int64_t keys = likes[0].shape()[groups.size()];
  std::vector<Type> types;
  for (const Value& like : likes) {
    types.push_back({scores_dtype(like.dtype()), with_matrix(heads, keys, like.shape().back())});
  }
  Values gradients = record_joint(by_keys, types, operands, attributes);
  for (std::size_t which = 0; which < gradients.size(); ++which) {
    const Value& like = likes[which];
    const Shape split{element_count(groups), heads.back() / groups.back(), keys,
                      like.shape().back()};
    const Value total = sum(reshape(gradients[which], split), 1);
    gradients[which] = promote(reshape(total, like.shape()), like.dtype());
  }
  return gradients;
}

Values gradients_by_kernels(const Node& node, Operands x, const Hardware& hardware) {
  Values operands(x.begin(), x.end());
  const std::vector<Type> types = gradient_types(x);
  const Shape q = x[operand::q].shape();
  const Extents extents(q, x[operand::v].shape());
  const bool on_cpu = hardware.device == DeviceKind::cpu;
  if (on_cpu && has_enough_groups(extents, hardware.threads)) {
    return record_joint(by_groups, types, operands, node.attributes);
  }
  const Attributes attributes = on_cpu ? node.attributes : with_dtype(node, x[operand::q].dtype());
  const Type states{x[operand::scale].dtype(),
                    with_matrix(without_matrix(q), state_lines, extents.queries)};
  const Values of_queries = record_joint(
      by_queries, {types[operand::q], types[operand::mask], states}, operands, attributes);
  operands.push_back(of_queries[2]);
  const Values of_keys =
      on_cpu ? record_joint(by_keys, {types[operand::k], types[operand::v]}, operands, attributes)
             : keys_gradients_by_heads(operands, attributes);
  return {of_queries[0], of_keys[0], of_keys[1], of_queries[1]};
}

Values expand_gradients(const Node& node, Operands x, const Hardware& hardware) {
  Values gradients = gradients_by_kernels(node, x, hardware);
  if (const Value& mask = x[operand::mask]; !is_floating(mask.dtype())) {
    gradients[operand::mask] = zeros(DType::float32, mask.shape());
  }
  return gradients;
}

constexpr JointRules attention_rules = [] {
  JointRules rules = rules_by_formula<record_forward, attention_formula>;
  rules.jvp = attention_jvp;
  rules.vjp = attention_vjp;
  rules.cpu_kernel = attention_kernel;
  rules.expand = expand_attention;
  return rules;
}();

constexpr JointRules tangent_rules = [] {
  JointRules rules = rules_by_formula<record_tangent, tangent_formula>;
  rules.cpu_kernel = tangent_kernel;
  return rules;
}();

constexpr JointRules gradients_rules = [] {
  JointRules rules = rules_by_formula<record_gradients, gradients_formula>;
  rules.expand = expand_gradients;
  return rules;
}();

constexpr Primitive attention_primitive = joint("attention", attention_rules);
constexpr Primitive tangent_primitive = joint("attention_tangent", tangent_rules);
constexpr Primitive gradients_primitive = joint("attention_backward", gradients_rules);

Values record_tangent(const Values& operands, const Settings& settings) {
  return record_joint(tangent_primitive, {result_type(operands)}, operands, settings.attributes());
}

Values record_gradients(const Values& operands, const Settings& settings) {
  return record_joint(gradients_primitive, gradient_types(operands), operands,
                      settings.attributes());
}

template <auto record_again, Further further>
Values read(const Statement& line) {
  return record_again(line.operands, checked_settings(line, further));
}

constexpr std::string_view fields = "stream[] has_mask tangents";

const Form attention_forms[] = {
    {attention_primitive, "fffnFFslll>f", fields, read<record_forward, Further::nothing>},
    {tangent_primitive, "fffnFFslllfffn>f", fields, read<record_tangent, Further::tangents>},
    {gradients_primitive, "fffnFFslllf>ffff", fields, read<record_gradients, Further::cotangent>},
};

}  // namespace

Value record_attention(const Values& operands, const Settings& settings) {
  return record_joint(attention_primitive, {result_type(operands)}, operands,
                      settings.attributes())[0];
}

}  // namespace dropjit::rules::sdpa
