#include "rules/attention/formula.hpp"

#include <dropjit/operations.hpp>
#include <dropjit/transforms.hpp>

#include <limits>

#include "jit/tensor/shapes.hpp"
#include "rules/linear.hpp"
#include "rules/mask.hpp"

namespace dropjit::rules::sdpa {
namespace {

using namespace jit;

/// `a @ transpose(b)`, for `[groups, rows, terms]` and `[groups, columns, terms]`.
Value product_of_rows(const Value& a, const Value& b) {
  return sum(reshape(a, inserted(a.shape(), 2, 1)) * reshape(b, inserted(b.shape(), 1, 1)), 3);
}

/// `formula` as a function of the operands marked in `varies`, with the other operands fixed.
struct Varied {
  Varied(Formula formula, std::span<const Value> operands, const Settings& settings,
         const std::vector<bool>& varies) {
    for (std::size_t index = 0; index < varies.size(); ++index) {
      if (!varies[index]) continue;
      positions.push_back(index);
      primals.push_back(operands[index]);
    }
    function = [=, this](const Values& given) {
      Values all(operands.begin(), operands.end());
      for (std::size_t index = 0; index < given.size(); ++index)
        all[positions[index]] = given[index];
      return formula(all, settings);
    };
  }
  Varied(const Varied&) = delete;
  Varied& operator=(const Varied&) = delete;

  std::vector<std::size_t> positions;
  Values primals;
  std::function<Values(const Values&)> function;
};

Values push(Formula formula, std::span<const Value> operands, const Settings& settings,
            std::span<const Value> tangents) {
  std::vector<bool> varies;
  Values given;
  for (const Value& tangent : tangents) {
    varies.push_back(tangent.defined());
    if (tangent.defined()) given.push_back(tangent);
  }
  const Varied varied(formula, operands, settings, varies);
  return jvp(varied.function, varied.primals, given).tangents;
}

Values pull(Formula formula, std::span<const Value> operands, const Settings& settings,
            std::span<const Value> cotangents, const std::vector<bool>& wanted) {
  const Varied varied(formula, operands, settings, wanted);
  // The results that have no cotangent are left out, so that nothing is computed for them.
  const auto seeded = [&](const Values& primals) {
    const Values all = varied.function(primals);
    Values results;
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (cotangents[index].defined()) results.push_back(all[index]);
    }
    return results;
  };
  Values seeds(cotangents.begin(), cotangents.end());
  std::erase_if(seeds, [](const Value& seed) { return !seed.defined(); });
  const Values gradients = vjp(seeded, varied.primals).pullback.call(seeds);
  Values shares(wanted.size());
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    shares[varied.positions[index]] = gradients[index];
  }
  return shares;
}

}  // namespace

Values attention_formula(std::span<const Value> x, const Settings& settings) {
  constexpr double hidden = -std::numeric_limits<double>::infinity();
  const Extents n(x[operand::q].shape(), x[operand::v].shape());
  const Shape heads = x[operand::scale].shape();
  const Shape shape = x[operand::mask].shape();
  const DType dtype = x[operand::scale].dtype();
  const auto of_head = [&](std::size_t which) {
    return reshape(x[which], with_matrix(heads, 1, 1));
  };
  // The queries of a group's heads are the rows of one matrix.
  const auto in_groups = [&](const Value& all) {
    const std::int64_t columns = all.shape().back();
    const std::int64_t rows = n.groups == 0 ? all.shape()[all.shape().size() - 2]
                                            : element_count(all.shape()) / n.groups / columns;
    return reshape(promote(all, dtype), {n.groups, rows, columns});
  };

  const Value scaled = promote(x[operand::q], dtype) * of_head(operand::scale);
  Value scores = reshape(product_of_rows(in_groups(scaled), in_groups(x[operand::k])), shape);
  if (const Value& mask = x[operand::mask]; settings.has_mask) {
    scores =
        is_floating(mask.dtype()) ? scores + promote(mask, dtype) : where(mask, scores, hidden);
  }
  const Value future = iota({n.queries, n.keys}, {0, 1}) - iota({n.queries, n.keys}, {1, 0});
  scores = stored(where(future <= of_head(operand::diagonal), scores, hidden),
                  "attention's formula reads the scores more than once");

  const Value sees = max(scores, -1, true) != hidden;
  const Value position =
      iota(shape, inserted(settings.stream, settings.stream.size(), 1)) + of_head(operand::start);
  const Value keep =
      keeps("attention", of_head(operand::key), position, of_head(operand::threshold));
  const Value weights =
      stored(softmax(where(sees, scores, 0)) * where(sees & keep, of_head(operand::gain), 0),
             "each of attention's weights multiplies a whole value");

  const Value result =
      product_of_rows(in_groups(weights), permute(in_groups(x[operand::v]), {0, 2, 1}));
  return {
      promote(reshape(result, with_matrix(heads, n.queries, n.value_size)), x[operand::q].dtype())};
}

Values tangent_formula(std::span<const Value> x, const Settings& settings) {
  Values tangents(inputs);
  for (std::size_t input = 0; input < inputs; ++input) {
    if (settings.has_tangent(input)) tangents[input] = x[operand::count + input];
  }
  return push(attention_formula, x.first(operand::count), settings, tangents);
}

Values gradients_formula(std::span<const Value> x, const Settings& settings) {
  const Value& mask = x[operand::mask];
  Values gradients = pull(attention_formula, x.first(operand::count), settings,
                          x.subspan(operand::count), {true, true, true, is_floating(mask.dtype())});
  if (!gradients.back().defined()) {
    gradients.back() = zeros(DType::float32, mask.shape());
  }
  return gradients;
}

Values push_through(Formula formula, const JointApplication& at, std::span<const Value> tangents) {
  return push(formula, at.operands, Settings::of(at.node), tangents);
}

Values pull_through(Formula formula, const JointApplication& at, std::span<const Value> cotangents,
                    const std::vector<bool>& wanted) {
  return pull(formula, at.operands, Settings::of(at.node), cotangents, wanted);
}

}  // namespace dropjit::rules::sdpa
