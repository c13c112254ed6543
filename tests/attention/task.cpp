#include "attention/task.hpp"

#include <algorithm>
#include <cmath>

#include "attention/exact.hpp"

namespace reference::attention {
namespace {

template <class Items>
Items chosen(const Items& items, const Positions& positions) {
  Items result;
  for (const std::size_t position : positions) result.push_back(items[position]);
  return result;
}

template <class Items>
Items between(const Items& items, std::size_t first, std::size_t end) {
  return Items(items.begin() + static_cast<std::ptrdiff_t>(first),
               items.begin() + static_cast<std::ptrdiff_t>(end));
}

template <class Items>
Items followed_by(Items items, const Items& more) {
  items.insert(items.end(), more.begin(), more.end());
  return items;
}

/// `function` of the arguments at `by`, with the others as they are in `all`.
dj::Function varying(const dj::Function& function, const dj::Values& all, const Positions& by) {
  return [=](const dj::Values& given) {
    dj::Values arguments = all;
    for (std::size_t which = 0; which < by.size(); ++which) arguments[by[which]] = given[which];
    return function.call(arguments);
  };
}

Arrays directions(const Arrays& like, std::size_t seed) {
  Arrays result;
  for (const Array& x : like) {
    result.push_back(sample(x.shape, static_cast<unsigned>(seed + result.size()), x.dtype));
    result.back().host = x.host;
  }
  return result;
}

/// The central difference of `exact` at `x`, along `tangents` of the arguments at `by`.
Arrays difference(const decltype(Task::exact)& exact, const Arrays& x, const Positions& by,
                  const Arrays& tangents) {
  constexpr double step = 1e-6;
  const auto moved = [&](double distance) {
    Arrays arguments = x;
    for (std::size_t which = 0; which < by.size(); ++which) {
      for (std::size_t i = 0; i < tangents[which].elements.size(); ++i) {
        arguments[by[which]].elements[i].real += distance * tangents[which].elements[i].real;
      }
    }
    return exact(arguments);
  };
  Arrays results = moved(step);
  const Arrays behind = moved(-step);
  for (std::size_t which = 0; which < results.size(); ++which) {
    for (std::size_t i = 0; i < results[which].elements.size(); ++i) {
      double& value = results[which].elements[i].real;
      value = (value - behind[which].elements[i].real) / (2 * step);
    }
  }
  return results;
}

double inner_product(const Arrays& a, const Arrays& b) {
  double sum = 0;
  for (std::size_t which = 0; which < a.size(); ++which) {
    for (std::size_t i = 0; i < a[which].elements.size(); ++i) {
      sum += a[which].elements[i].real * b[which].elements[i].real;
    }
  }
  return sum;
}

/// `pulled`, for a task whose results have the types of `results`.
Task pulled_from(const Task& task, const Positions& by, const Arrays& results) {
  const std::size_t own = task.arguments.size();
  const auto function = [=, inner = task.function](const dj::Values& all) {
    return dj::vjp(varying(inner, between(all, 0, own), by), chosen(all, by))
        .pullback.call(between(all, own, all.size()));
  };
  const auto exact = [=, inner = task.exact](const Arrays& all) {
    Arrays gradients;
    for (const std::size_t position : by) {
      Array unit{all[position].dtype, all[position].shape};
      unit.elements.resize(count(unit.shape));
      Array& gradient = gradients.emplace_back(unit);
      for (std::size_t i = 0; i < unit.elements.size(); ++i) {
        unit.elements[i].real = 1;
        gradient.elements[i].real =
            inner_product(difference(inner, between(all, 0, own), {position}, {unit}),
                          between(all, own, all.size()));
        unit.elements[i].real = 0;
      }
    }
    return gradients;
  };
  return {function, exact, followed_by(task.arguments, directions(results, 10 * own))};
}

}  // namespace

Task pulled(const Task& task, const Positions& by) {
  return pulled_from(task, by, task.exact(task.arguments));
}

Task pushed(const Task& task, const Positions& by) {
  const std::size_t own = task.arguments.size();
  const auto function = [=, inner = task.function](const dj::Values& all) {
    return dj::jvp(varying(inner, between(all, 0, own), by), chosen(all, by),
                   between(all, own, all.size()))
        .tangents;
  };
  const auto exact = [=, inner = task.exact](const Arrays& all) {
    return difference(inner, between(all, 0, own), by, between(all, own, all.size()));
  };
  return {function, exact,
          followed_by(task.arguments, directions(chosen(task.arguments, by), 100 * own))};
}

Task forward(const Problem& problem) {
  const auto shared = std::make_shared<const Problem>(problem);
  const auto function = [shared](const dj::Values& x) {
    dj::AttentionOptions options{.train = shared->train, .is_causal = shared->is_causal};
    if (shared->mask) options.mask = x[at::mask];
    if (shared->scale) options.scale = x[at::scale];
    if (shared->global_shape) options.global_shape = *shared->global_shape;
    if (shared->offset) options.offset = *shared->offset;
    return dj::attention(x[at::key], x[at::q], x[at::k], x[at::v], x[at::p], options);
  };
  return {function, [shared](const Arrays& x) { return Arrays{exact_result(shared->with(x))}; },
          problem.arguments()};
}

Task backward(const Problem& problem, const Positions& by) {
  Task task = pulled_from(forward(problem), by, {{problem.q.dtype, result_shape(problem)}});
  task.exact = [=](const Arrays& x) {
    return chosen(exact_gradients(problem.with(x), x.back()), by);
  };
  return task;
}

Task tangent(const Problem& problem, const Positions& by) {
  Task task = pushed(forward(problem), by);
  task.exact = [=](const Arrays& x) {
    return Arrays{exact_tangent(problem.with(x), by, between(x, at::count, x.size()))};
  };
  return task;
}

Task all_three(const Problem& problem) {
  const Task result = forward(problem);
  const Task gradients = backward(problem, problem.inputs());
  const Task change = tangent(problem, problem.inputs());
  const auto each = [](const auto& x, const auto& first, const auto& second, const auto& third) {
    const auto own = between(x, 0, at::count);
    return followed_by(followed_by(first(own), second(between(x, 0, at::count + 1))),
                       third(followed_by(own, between(x, at::count + 1, x.size()))));
  };
  const auto calling = [](const Task& task) {
    return [function = task.function](const dj::Values& x) { return function.call(x); };
  };
  return {[each, a = calling(result), b = calling(gradients),
           c = calling(change)](const dj::Values& x) { return each(x, a, b, c); },
          [each, a = result.exact, b = gradients.exact, c = change.exact](const Arrays& x) {
            return each(x, a, b, c);
          },
          followed_by(gradients.arguments,
                      between(change.arguments, at::count, change.arguments.size()))};
}

const dj::Runtime& one_thread() {
  static const dj::Runtime shared({.threads = 1});
  return shared;
}

dj::Compiled generic(const dj::Function& function, const dj::Runtime& runtime) {
  return runtime.jit(function, {.specialize = dj::Specialize::never});
}

Arrays results_of(const Task& task, const dj::Runtime& runtime) {
  return Placement(task.arguments).call(generic(task.function, runtime));
}

bool is_zero(const Array& x) {
  return std::ranges::all_of(x.elements, [](const Element& at) { return at.real == 0; });
}

double magnitude(const Array& x) {
  double largest = 1;
  for (const Element& element : x.elements) largest = std::max(largest, std::abs(element.real));
  return largest;
}

double tolerance(DType dtype) {
  if (dtype == DType::float64) return 1e-14;
  // A 16-bit result is a float32 result rounded once. Tensor cores also round the weights, which
  // makes two roundings on a GPU.
  constexpr double of_float32 = 4e-6;
  const double roundings = test::device() == dj::Device::cpu() ? 1 : 2;
  if (dtype == DType::bfloat16) return roundings * 0x1p-8 + of_float32;
  return dtype == DType::float16 ? roundings * 0x1p-11 + of_float32 : of_float32;
}

std::string inaccuracy(const Task& task, const Arrays& actual, double least) {
  const bool is_double = task.arguments[at::q].dtype == DType::float64;
  least = std::max(least, tolerance(is_double ? DType::float64 : DType::float32));
  Arrays expected = task.exact(task.arguments);
  for (Array& result : expected) {
    const double slack = std::max(least, tolerance(result.dtype)) * magnitude(result);
    for (Element& element : result.elements) element.slack = std::isnan(element.real) ? 0 : slack;
  }
  return mismatch(expected, actual);
}

}  // namespace reference::attention
