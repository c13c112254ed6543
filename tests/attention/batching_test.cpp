// vmap of attention equals a loop, and windows of a problem equal parts of the whole, bit for bit.

#include <array>
#include <numeric>

#include "attention/task.hpp"
#include "reference/program.hpp"
#include "support/catch.hpp"

namespace reference::attention {
namespace {

using dj::Randomness;

/// Puts one more vmap around a task, with new values for each member of the arguments at `by`.
void add_level(Task& task, std::vector<Level>& levels, const Positions& by, std::int64_t size,
               Randomness randomness, std::size_t results) {
  Level level{size, std::vector<std::optional<int>>(task.arguments.size()),
              std::vector<std::optional<int>>(results, 0), randomness};
  for (const std::size_t position : by) {
    Array& x = task.arguments[position];
    // k is batched along axis 1, to cover a batch axis that is not the first.
    const int axis = position == at::k ? 1 : 0;
    level.in_dims[position] = axis;
    x.shape.insert(x.shape.begin() + axis, size);
    x = position == at::key ? sample_keys(x.shape) : sample(x.shape, 20 + position, x.dtype);
    if (position != at::p) continue;
    for (Element& p : x.elements) p.real = (p.real + 2) / 4;
  }
  levels.insert(levels.begin(), level);
}

void check_loop(const Task& task, const std::vector<Level>& levels) {
  const dj::Compiled member = generic(task.function);
  const Arrays expected =
      loop(levels, task.arguments, [&](const Arrays& x) { return Placement(x).call(member); });
  CHECK(is_zero(expected[0]) == expected[0].elements.empty());
  CHECK(mismatch(expected, results_of({vmapped(levels, task.function), {}, task.arguments})) ==
        no_mismatch);
}

void check_vmap(Task task, const Positions& by, std::int64_t size, Randomness randomness) {
  const std::size_t results =
      generic(task.function).result_types(Placement(task.arguments).arguments()).size();
  std::vector<Level> levels;
  add_level(task, levels, by, size, randomness, results);
  check_loop(task, levels);
}

/// The part of `x` from `first` on that has `shape`.
Array window_of(const Array& x, const Shape& first, const Shape& shape) {
  const Shape strides = row_major(x.shape);
  const std::int64_t start =
      std::inner_product(first.begin(), first.end(), strides.begin(), std::int64_t{0});
  Array part{x.dtype, shape};
  for (const std::int64_t place : offsets(shape, strides, start)) {
    part.elements.push_back(x.elements[place]);
  }
  return part;
}

/// Checks vmap against the loop, with each of q, k, v and the mask either batched or shared.
void check_every_mix(Randomness randomness, bool shares_key) {
  const bool shares_mask = GENERATE(false, true);
  Task task = all_three(usual_problem({2}, {1}, 3, 10));
  const dj::Compiled member = generic(task.function);
  std::vector<Level> all;
  add_level(task, all, {at::key, at::q, at::k, at::v, at::mask}, 3, randomness, 6);
  const auto& axes = all[0].in_dims;

  // Each program compiles its own kernels, so to save time one program covers all eight mixes of q,
  // k and v. For a shared operand, it uses the first member of the batched one.
  std::vector<Level> mixes(8, all[0]);
  Arrays expected;
  for (std::size_t mix = 0; mix < mixes.size(); ++mix) {
    const std::array shares = {shares_key, (mix & 1) != 0, (mix & 2) != 0, (mix & 4) != 0,
                               shares_mask};
    Arrays arguments = task.arguments;
    for (std::size_t which = 0; which < shares.size(); ++which) {
      if (!shares.at(which)) continue;
      arguments[which] = slice(arguments[which], *axes[which], 0);
      mixes[mix].in_dims[which] = dj::unbatched;
    }
    const Arrays results = loop({&mixes[mix], 1}, arguments,
                                [&](const Arrays& x) { return Placement(x).call(member); });
    expected.insert(expected.end(), results.begin(), results.end());
  }
  const auto every_mix = [&](const dj::Values& given) {
    std::vector<dj::Values> results;
    for (const Level& mix : mixes) {
      dj::Values x = given;
      for (std::size_t which = at::key; which <= at::mask; ++which) {
        if (mix.in_dims[which]) continue;
        x[which] = (axes[which] == 1 ? dj::permute(x[which], {1, 0, 2, 3}) : x[which])[0];
      }
      results.push_back(vmapped({&mix, 1}, task.function).call(x));
    }
    return results;
  };
  CHECK_FALSE(is_zero(expected[0]));
  CAPTURE(randomness, shares_key, shares_mask);
  CHECK(mismatch(expected, results_of({every_mix, {}, task.arguments})) == no_mismatch);
}

}  // namespace

TEST_CASE("vmap of attention and its derivatives equals the loop, with a key each", "[slow]") {
  check_every_mix(GENERATE(Randomness::error, Randomness::same, Randomness::different), false);
}

TEST_CASE("vmap of attention and its derivatives equals the loop, with one key", "[slow]") {
  check_every_mix(GENERATE(Randomness::same, Randomness::different), true);
}

TEST_CASE("So it does over cotangents, tangents, p and scale, and for a batch of none") {
  Problem problem = usual_problem({2}, {1}, 66, 70);
  problem.is_causal = true;
  const Task task = all_three(problem);
  check_vmap(task, {at::count}, 2, Randomness::same);
  check_vmap(task, {at::count + 1, at::count + 3}, 2, Randomness::different);
  check_vmap(task, {at::q, at::v}, 0, Randomness::different);

  problem.p = filled({}, {0.5}, DType::float64);
  problem.scale = filled({}, {0.5});
  check_vmap(all_three(problem), {at::scale, at::p}, 2, Randomness::same);
}

TEST_CASE("A second derivative of attention takes a batch of none") {
  const Problem problem = usual_problem({2}, {1}, 3, 10);
  check_vmap(pushed(backward(problem, {at::q}), {at::k}), {at::q, at::v}, 0, Randomness::different);
}

TEST_CASE("Nested vmaps of attention equal nested loops") {
  const auto outer = GENERATE(Randomness::same, Randomness::different);
  const auto inner = GENERATE(Randomness::same, Randomness::different);
  Task task = forward(usual_problem({2}, {1}, 3, 10));
  std::vector<Level> levels;
  add_level(task, levels, {at::q, at::k}, 2, inner, 1);
  add_level(task, levels, {at::k, at::mask}, 3, outer, 1);
  check_loop(task, levels);
}

TEST_CASE("Many cotangents of one attention meet the same mask, and that is no new draw") {
  const Problem problem = usual_problem({2}, {1}, 3, 10);
  Task task = backward(problem, problem.inputs());
  std::vector<Level> levels;
  add_level(task, levels, {at::count}, 3, Randomness::same, 4);
  const Arrays expected = results_of({vmapped(levels, task.function), {}, task.arguments});

  const auto randomness = GENERATE(Randomness::error, Randomness::different);
  task.function = [&](const dj::Values& x) {
    const auto attend = [&](dj::Value q, dj::Value k, dj::Value v, dj::Value mask) {
      return dj::attention(x[at::key], q, k, v, x[at::p], {.mask = mask});
    };
    const dj::Vjp once = dj::vjp(attend, x[at::q], x[at::k], x[at::v], x[at::mask]);
    return dj::vmap(once.pullback, {.randomness = randomness})(x.back());
  };
  CHECK(mismatch(expected, results_of(task)) == no_mismatch);
}

TEST_CASE("The gradient of a vmap of attention is each member's, as vmap of grad gives it") {
  const Problem problem = usual_problem({2}, {1}, 3, 10);
  Task task = forward(problem);
  std::vector<Level> levels;
  add_level(task, levels, {at::q, at::k, at::v, at::mask}, 3, Randomness::different, 1);
  const auto gradients = [](const dj::Function& function) {
    return dj::grad([=](const dj::Values& x) { return dj::sum(dj::tanh(function.call(x))); },
                    {at::q, at::k, at::v, at::mask});
  };
  const Arrays of_batch =
      results_of({gradients(vmapped(levels, task.function)), {}, task.arguments});

  task.function = gradients(task.function);
  levels[0].out_dims = {0, 1, 0, 0};
  check_loop(task, levels);
  CHECK(mismatch(of_batch, results_of({vmapped(levels, task.function), {}, task.arguments})) ==
        no_mismatch);
}

TEST_CASE("Windows of the batch, the heads and the queries reassemble", "[slow]") {
  constexpr std::int64_t keys = 131;
  Problem whole = usual_problem({2, 4}, {2, 2}, 135, keys);
  whole.is_causal = GENERATE(false, true);
  const Task task = all_three(whole);
  const Arrays expected = results_of(task);
  CHECK_FALSE(is_zero(expected[0]));

  using Window = std::pair<Shape, Shape>;
  for (const Window& window : {Window{{1, 0, 0}, {1, 4, 135}}, Window{{0, 2, 0}, {2, 2, 135}},
                               Window{{0, 0, 0}, {2, 4, 37}}, Window{{1, 3, 37}, {1, 1, 98}}}) {
    const Shape& first = window.first;
    const Shape& size = window.second;
    CAPTURE(whole.is_causal, first, size);
    const auto part_of = [&](const Array& x) {
      if (x.shape.empty()) return x;
      const std::int64_t columns = x.shape.back();
      return x.shape[2] == keys ? window_of(x, {first[0], first[1] / 2, 0, 0},
                                            {size[0], (size[1] + 1) / 2, keys, columns})
                                : window_of(x, {first[0], first[1], first[2], 0},
                                            {size[0], size[1], size[2], columns});
    };
    Arrays arguments;
    for (const Array& x : task.arguments) arguments.push_back(part_of(x));
    Problem part = whole.with(arguments);
    part.global_shape = whole.mask->shape;
    part.offset = {first[0], first[1], first[2], 0};
    const Arrays results = results_of({all_three(part).function, {}, arguments});
    for (std::size_t which = 0; which < results.size(); ++which) {
      // The gradients of k and v are sums over the queries, of which a window may have only some.
      if (expected[which].shape[2] == keys && size[2] != 135) continue;
      CHECK(mismatch({part_of(expected[which])}, {results[which]}) == no_mismatch);
    }
  }
}

}  // namespace reference::attention
