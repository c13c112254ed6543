#include "reference/program.hpp"

#include <algorithm>
#include <sstream>

namespace reference {
namespace {

namespace dj = dropjit;

/// Runs the steps on arrays or on traced values.
template <class Items, class Constant, class Apply>
Items interpret(const Program& program, const Items& arguments, Constant constant, Apply apply) {
  Items values;
  std::size_t inputs = 0;
  for (const Step& step : program.steps) {
    if (step.operation != nullptr) {
      Items operands;
      operands.reserve(step.operands.size());
      for (const std::size_t operand : step.operands) operands.push_back(values[operand]);
      values.push_back(apply(step, operands));
    } else if (std::ranges::count(program.inputs, values.size()) != 0) {
      values.push_back(arguments[inputs++]);
    } else {
      values.push_back(constant(step.example));
    }
  }
  Items results;
  results.reserve(program.outputs.size());
  for (const std::size_t output : program.outputs) results.push_back(values[output]);
  return results;
}

/// The part of an argument that member `index` gets. An empty batch gets one member of zeros, which
/// serves to find the results' types.
Array member_of(Array x, std::optional<int> dim, const Level& level, std::int64_t index) {
  if (!dim) {
    const bool folds = x.dtype == DType::uint64 && level.randomness == dj::Randomness::different;
    return folds ? fold_in(x, index) : x;
  }
  const std::size_t axis = axis_of(*dim, x.shape.size());
  if (level.size == 0) {
    x.shape[axis] = 1;
    x.elements.resize(count(x.shape));
  }
  return slice(x, axis, index);
}

Array stack(const std::vector<Arrays>& members, std::size_t which, std::int64_t size, int dim) {
  Array stacked{members[0][which].dtype, members[0][which].shape};
  stacked.shape.insert(stacked.shape.begin(), size);
  for (std::int64_t index = 0; index < size; ++index) {
    const std::vector<Element>& part = members[index][which].elements;
    stacked.elements.insert(stacked.elements.end(), part.begin(), part.end());
  }
  Shape order(stacked.shape.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(axis_of(dim, order.size() + 1)), 0);
  return permute(stacked, order);
}

void print(std::ostream& text, const std::vector<std::optional<int>>& dims) {
  for (const std::optional<int>& dim : dims) text << ' ' << (dim ? std::to_string(*dim) : "none");
}

void print(std::ostream& text, const Step& step) {
  const Settings& settings = step.settings;
  text << step.operation->name;
  for (const std::size_t operand : step.operands) text << " %" << operand;
  if (!settings.dims.empty()) text << ' ' << describe(settings.dims);
  if (!settings.flag) text << " false";
  if (settings.mask_shape) text << " mask_shape " << describe(*settings.mask_shape);
  if (settings.global_shape) text << " global_shape " << describe(*settings.global_shape);
}

}  // namespace

Arrays evaluate(const Program& program, const Arrays& arguments) {
  Arrays results =
      interpret(program, arguments, std::identity(), [](const Step& step, const Arrays& operands) {
        return step.operation->meaning(operands, step.settings);
      });
  for (Array& result : results) {
    if (is_float(result.dtype)) result = cast(result, result.dtype);
  }
  return results;
}

Arrays loop(std::span<const Level> levels, const Arrays& arguments,
            const std::function<Arrays(const Arrays&)>& member) {
  if (levels.empty()) return member(arguments);
  const Level& level = levels[0];
  std::vector<Arrays> members;
  for (std::int64_t index = 0; index < std::max<std::int64_t>(level.size, 1); ++index) {
    Arrays seen;
    for (std::size_t which = 0; which < arguments.size(); ++which) {
      seen.push_back(member_of(arguments[which], level.in_dims[which], level, index));
    }
    members.push_back(loop(levels.subspan(1), seen, member));
  }
  Arrays results;
  for (std::size_t which = 0; which < members[0].size(); ++which) {
    results.push_back(stack(members, which, level.size, *level.out_dims[which]));
  }
  return results;
}

Arrays evaluate(const Case& drawn) {
  return loop(drawn.levels, drawn.arguments,
              [&](const Arrays& arguments) { return evaluate(drawn.program, arguments); });
}

dj::Function traced(const Program& program) {
  const auto constant = [](const Array& x) {
    const Element& value = x.elements[0];
    if (x.dtype == DType::boolean) return dj::Value(value.integer != 0);
    return x.dtype == DType::float64 ? dj::Value(value.real) : dj::Value(value.integer);
  };
  // The reference treats a saved key as a key that vmap does not fold. The library can use one only
  // inside `with_saved_key`.
  const auto apply = [](const Step& step, dj::Values operands) -> dj::Value {
    const auto saved = std::ranges::find(operands, DType::saved_key, &dj::Value::dtype);
    if (saved == operands.end()) return step.operation->trace(operands, step.settings);
    return dj::with_saved_key(dj::Value(*saved), [&](const dj::Value& key) {
      *saved = key;
      return step.operation->trace(operands, step.settings);
    });
  };
  return
      [=](const dj::Values& arguments) { return interpret(program, arguments, constant, apply); };
}

dj::Function vmapped(std::span<const Level> levels, dj::Function member) {
  if (levels.empty()) return member;
  const Level& level = levels[0];
  return dj::vmap(vmapped(levels.subspan(1), std::move(member)),
                  {level.in_dims, level.out_dims, level.randomness, level.size});
}

std::string describe(const Case& drawn) {
  constexpr const char* modes[] = {"error", "same", "different"};
  std::ostringstream text;
  text << "arguments:";
  for (const Array& argument : drawn.arguments) text << ' ' << describe(argument) << ';';
  for (const Level& level : drawn.levels) {
    text << "\nvmap of " << level.size << ", " << modes[static_cast<int>(level.randomness)];
    print(text << ", in", level.in_dims);
    print(text << ", out", level.out_dims);
  }
  const Program& program = drawn.program;
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    text << "\n%" << index << " = ";
    if (step.operation != nullptr) {
      print(text, step);
    } else {
      text << (std::ranges::count(program.inputs, index) != 0 ? "argument" : "constant");
    }
    text << ": " << describe(step.example);
  }
  text << "\nreturn";
  for (const std::size_t output : program.outputs) text << " %" << output;
  return text.str();
}

}  // namespace reference
