// Laws that hold for every program, tested on random programs. To try more, or repeat a failure:
//   DROPJIT_TEST_SEED=1000 DROPJIT_TEST_CASES=500 test_cpu '[laws]'

#include <algorithm>
#include <cmath>

#include "reference/drawing.hpp"
#include "reference/placement.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using namespace reference;
using dj::Randomness;
using dj::Values;

/// Checks a law on `cases` random cases, each with between `recipe.levels` and `levels` vmaps.
void for_each_case(std::uint64_t cases, const Recipe& recipe, int levels,
                   const std::function<void(const Case&, Random&)>& law) {
  for_each_seed(cases, [&](std::uint64_t seed) {
    Random random(seed);
    Recipe varied = recipe;
    varied.levels += random.below(levels - recipe.levels + 1);
    const Case drawn = draw_case(random, varied);
    INFO("DROPJIT_TEST_SEED=" << seed << '\n' << describe(drawn));
    CHECK_NOTHROW(law(drawn, random));
  });
}

dj::Compiled compile(const dj::Function& function, const dj::JitOptions& options = {}) {
  return test::runtime().jit(function, options);
}

dj::Function whole(const Case& drawn) { return vmapped(drawn.levels, traced(drawn.program)); }

/// The arguments to differentiate with respect to. Probabilities are left out, since a mask is a
/// step function of its probability.
std::vector<std::size_t> primals_of(const Program& program) {
  std::vector<bool> is_primal;
  for (const Step& step : program.steps) {
    is_primal.push_back(is_float(step.example.dtype) && !step.example.host);
    for (std::size_t which = 0; which < step.operands.size(); ++which) {
      if (step.operation->operands[which] == Kind::probability) {
        is_primal[step.operands[which]] = false;
      }
    }
  }
  std::vector<std::size_t> primals;
  for (std::size_t which = 0; which < program.inputs.size(); ++which) {
    if (is_primal[program.inputs[which]]) primals.push_back(which);
  }
  return primals;
}

template <class Items>
Items pick(const Items& items, const std::vector<std::size_t>& positions) {
  Items picked;
  picked.reserve(positions.size());
  for (const std::size_t position : positions) picked.push_back(items[position]);
  return picked;
}

template <class Items>
Items joined(Items first, const Items& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class Items>
Items part(const Items& items, std::size_t begin, std::size_t size) {
  const auto chosen = std::span(items).subspan(begin, size);
  return Items(chosen.begin(), chosen.end());
}

/// The floating-point results of `function`, as a function of the arguments at `primals` alone.
dj::Function restricted(const dj::Function& function, const Values& arguments,
                        const std::vector<std::size_t>& primals) {
  return [=](const Values& given) {
    Values all = arguments;
    for (std::size_t which = 0; which < given.size(); ++which) all[primals[which]] = given[which];
    Values results = function.call(all);
    std::erase_if(results, [](const dj::Value& result) { return !is_float(result.dtype()); });
    return results;
  };
}

/// The gradients of half the sum of the squared results.
dj::Function gradients_of(const dj::Function& function) {
  return [=](const Values& primals) {
    const dj::Vjp forward = dj::vjp(function, primals);
    return forward.pullback.call(forward.outputs);
  };
}

/// The program's results, and then its gradients and its tangents.
dj::Function with_derivatives(const Program& program) {
  return [program](const Values& arguments) {
    const dj::Function function = restricted(traced(program), arguments, primals_of(program));
    const Values primals = pick(arguments, primals_of(program));
    return joined(joined(traced(program).call(arguments), gradients_of(function).call(primals)),
                  dj::jvp(function, primals, primals).tangents);
  };
}

/// Checks the library's results against the reference, and returns the reference's results.
Arrays check_reference(const Case& drawn, Random& random) {
  const dj::Compiled compiled = compile(whole(drawn));
  Placement placement(drawn.arguments, &random);
  if (!random.one_in(3)) placement.give_outputs(compiled, random);
  INFO(placement.describe());
  Arrays expected = evaluate(drawn);
  CHECK(mismatch(expected, placement.call(compiled)) == no_mismatch);
  CHECK(placement.intact());
  return expected;
}

void check_reference_and_fusion(const Case& drawn, Random& random) {
  check_reference(drawn, random);
  // The derivatives add sums down the columns, and cats of slices, for fusion to handle.
  const dj::Function function =
      drawn.levels.empty() ? with_derivatives(drawn.program) : whole(drawn);
  const dj::Compiled fused = compile(
      function, {.specialize = random.pick({dj::Specialize::never, dj::Specialize::always})});
  Placement placement(drawn.arguments, &random);
  if (random.one_in(2)) placement.give_outputs(fused, random);
  INFO(placement.describe());
  const Arrays expected = Placement(drawn.arguments).call(compile(function, {.fuse = false}));
  CHECK(mismatch(expected, placement.call(fused)) == no_mismatch);
  CHECK(placement.intact());
}

void check_loop(const dj::Function& member, std::vector<Level> levels, const Arrays& arguments) {
  const dj::Compiled one = compile(member);
  for (Level& level : levels) level.out_dims.resize(dj::max_arguments, -1);
  const Arrays expected =
      loop(levels, arguments, [&](const Arrays& seen) { return Placement(seen).call(one); });
  for (Level& level : levels) level.out_dims.resize(expected.size());
  CHECK(mismatch(expected, Placement(arguments).call(compile(vmapped(levels, member)))) ==
        no_mismatch);
}

Arrays floats_among(Arrays arrays) {
  std::erase_if(arrays, [](const Array& x) { return !is_float(x.dtype); });
  return arrays;
}

Arrays directions_like(Random& random, Arrays arrays) {
  for (Array& x : arrays) {
    for (Element& element : x.elements) element = {2 * random.unit() - 1};
  }
  return arrays;
}

/// The derivative of `function` along `tangents`, by central differences.
Arrays differences(const std::function<Arrays(const Arrays&)>& function, const Arrays& arguments,
                   const std::vector<std::size_t>& primals, const Arrays& tangents) {
  constexpr double step = 1e-6;
  const auto at = [&](double distance) {
    Arrays moved = arguments;
    for (std::size_t which = 0; which < primals.size(); ++which) {
      std::vector<Element>& elements = moved[primals[which]].elements;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        elements[i].real += distance * tangents[which].elements[i].real;
      }
    }
    return function(moved);
  };
  Arrays slopes = at(step);
  const Arrays behind = at(-step);
  for (std::size_t which = 0; which < slopes.size(); ++which) {
    for (std::size_t i = 0; i < slopes[which].elements.size(); ++i) {
      Element& element = slopes[which].elements[i];
      const double slope = (element.real - behind[which].elements[i].real) / (2 * step);
      element = {.real = slope, .slack = 1e-6 * (1 + std::abs(slope) + std::abs(element.real))};
    }
  }
  return slopes;
}

double dot(const Arrays& a, const Arrays& b) {
  double total = 0;
  for (std::size_t which = 0; which < a.size(); ++which) {
    REQUIRE(a[which].shape == b[which].shape);
    for (std::size_t i = 0; i < a[which].elements.size(); ++i) {
      total += a[which].elements[i].real * b[which].elements[i].real;
    }
  }
  return total;
}

void check_first_derivatives(const Case& drawn, Random& random) {
  const std::vector<std::size_t> primals = primals_of(drawn.program);
  const auto floats = [&](const Arrays& at) {
    return floats_among(evaluate({drawn.program, drawn.levels, at}));
  };
  const Arrays tangents = directions_like(random, pick(drawn.arguments, primals));

  // Two cotangents go through one pullback, as the rows of a Jacobian do. vmap must not treat that
  // as a new draw.
  Arrays cotangents;
  for (Array result : floats(drawn.arguments)) {
    result.shape.insert(result.shape.begin(), 2);
    result.elements.resize(count(result.shape));
    cotangents.push_back(directions_like(random, {result})[0]);
  }
  const dj::VmapOptions rows{
      .randomness = random.pick({Randomness::error, Randomness::same, Randomness::different}),
      .batch_size = 2};
  const std::size_t given = drawn.arguments.size();
  const auto both_ways = [&](const Values& all) {
    const dj::Function function = restricted(whole(drawn), part(all, 0, given), primals);
    const Values at = pick(all, primals);
    return joined(dj::jvp(function, at, part(all, given, primals.size())).tangents,
                  dj::vmap(dj::vjp(function, at).pullback, rows)
                      .call(part(all, given + primals.size(), cotangents.size())));
  };
  const Arrays results =
      Placement(joined(joined(drawn.arguments, tangents), cotangents)).call(compile(both_ways));

  const Arrays pushed = part(results, 0, cotangents.size());
  CHECK(mismatch(differences(floats, drawn.arguments, primals, tangents), pushed) == no_mismatch);
  for (const std::int64_t index : {0, 1}) {
    const auto row = [&](Arrays arrays) {
      for (Array& x : arrays) x = slice(x, 0, index);
      return arrays;
    };
    const double forward = dot(pushed, row(cotangents));
    const double backward = dot(tangents, row(part(results, pushed.size(), primals.size())));
    CHECK(std::abs(forward - backward) <= 1e-10 * (1 + std::abs(forward)));
  }
}

/// A case that applies `operation` once. Each operand is `numbers` in float64, rotated one place
/// further than the operand before.
Case applied_once(const Operation& operation, std::vector<double> numbers) {
  Case result;
  Step step{&operation};
  for (std::size_t which = 0; which < operation.operands.size(); ++which) {
    Array x{DType::float64, {std::ssize(numbers)}};
    for (const double number : numbers) x.elements.push_back({number});
    std::ranges::rotate(numbers, numbers.begin() + 1);
    result.arguments.push_back(x);
    result.program.inputs.push_back(which);
    result.program.steps.push_back({.example = x});
    step.operands.push_back(which);
  }
  step.example = operation.meaning(result.arguments, {});
  result.program.outputs.push_back(result.program.steps.size());
  result.program.steps.push_back(std::move(step));
  return result;
}

constexpr Recipe smooth{.operations = 7, .elements = 60, .rank = 6, .smooth = true};

}  // namespace

TEST_CASE("A few drawn batches match the reference", "[core]") {
  for_each_case(3, {.operations = 12, .levels = 1, .elements = 1000}, 2, check_reference);
}

TEST_CASE("Drawn programs match the reference, in any layout and in place", "[laws]") {
  std::int64_t results = 0;
  std::int64_t vague = 0;
  for_each_case(30, {.operations = 8}, 2, [&](const Case& drawn, Random& random) {
    for (const Array& result : check_reference(drawn, random)) {
      ++results;
      vague +=
          std::ranges::count(result.elements, unknown, &Element::slack) * 2 > count(result.shape);
    }
  });
  // The test means little unless the reference can predict most of the elements.
  CHECK(vague <= 1 + results / 20);
}

TEST_CASE("Chains of views, sums, packed bits and keys match the reference", "[laws]") {
  // These operations decide how a program is cut into kernels. Programs drawn from the whole
  // catalogue seldom have them next to each other.
  static constexpr std::string_view bits[] = {"pack_mask", "unpack_mask",  "reshape",     "permute",
                                              "index",     "broadcast_to", "logical_not", "sum"};
  static constexpr std::string_view keys[] = {"split", "fold_in",      "reshape", "permute",
                                              "index", "broadcast_to", "dropout", "save_key"};
  static constexpr std::string_view sums[] = {
      "sum", "add", "reshape", "permute", "index", "broadcast_to", "to", "dropout_with_options"};
  for (const auto& only : {std::span(bits), std::span(keys), std::span(sums)}) {
    for_each_case(7, {.operations = 9, .elements = 2500, .only = only}, 1, check_reference);
  }
}

TEST_CASE("Chains of slices and cats match the reference, and fusing them changes no bit",
          "[laws]") {
  static constexpr std::string_view parts[] = {"cat",       "cat_of_slices", "stack",   "slice",
                                               "chunk",     "flip",          "add",     "multiply",
                                               "sum",       "softmax",       "reshape", "permute",
                                               "pack_mask", "broadcast_to",  "dropout", "normal"};
  for_each_case(12, {.operations = 8, .elements = 2500, .only = parts}, 1,
                check_reference_and_fusion);
}

TEST_CASE("So do chains of pointwise work on interleaved values", "[laws]") {
  static constexpr std::string_view mixed[] = {"interleave", "interleave", "slice", "add",
                                               "multiply",   "to",         "sum",   "dropout"};
  for_each_case(6, {.operations = 6, .elements = 2500, .only = mixed}, 1,
                check_reference_and_fusion);
}

TEST_CASE("Chains of row reductions match the reference, and fusing them changes no bit",
          "[laws]") {
  static constexpr std::string_view rows[] = {
      "softmax", "layer_norm_affine", "rms_norm", "max",   "sum",          "mean",      "multiply",
      "less",    "dropout",           "permute",  "index", "broadcast_to", "pack_mask", "reshape"};
  for_each_case(12, {.operations = 7, .only = rows}, 1, check_reference_and_fusion);
}

TEST_CASE("vmap equals the loop, bit for bit", "[laws]") {
  for_each_case(16, {.levels = 1, .elements = 2500}, 3, [](const Case& drawn, Random& random) {
    check_loop(random.one_in(2) ? traced(drawn.program) : with_derivatives(drawn.program),
               drawn.levels, drawn.arguments);
  });
}

TEST_CASE("A program's text loads as that program", "[laws]") {
  const auto check = [](const dj::Function& function, const Arrays& arrays) {
    const Placement placement(arrays);
    const std::vector<dj::Argument> arguments = placement.arguments();
    const std::string text = compile(function).program(arguments);
    const dj::Compiled loaded = compile(dj::load(text));
    CHECK(loaded.program(arguments) == text);
    CHECK(loaded.source(arguments) == compile(function).source(arguments));
  };
  for_each_case(30, {.elements = 500}, 2, [&](const Case& drawn, Random&) {
    check(drawn.levels.empty() ? with_derivatives(drawn.program) : whole(drawn), drawn.arguments);
  });
  for (const DType dtype : {DType::boolean, DType::int8, DType::bfloat16, DType::float64}) {
    for (const Case& all : every_operation(dtype)) check(traced(all.program), all.arguments);
  }
}

TEST_CASE("Fusion changes no bit", "[laws]") {
  for_each_case(8, {}, 1, [](const Case& drawn, Random& random) {
    const dj::Compiled unfused = compile(whole(drawn), {.fuse = false});
    Placement placement(drawn.arguments);
    if (random.one_in(2)) placement.give_outputs(unfused, random);
    INFO(placement.describe());
    const Arrays expected = Placement(drawn.arguments).call(compile(whole(drawn)));
    CHECK(mismatch(expected, placement.call(unfused)) == no_mismatch);
  });
}

TEST_CASE("Layout and specialisation change no bit", "[laws]") {
  for_each_case(14, {}, 1, [](const Case& drawn, Random& random) {
    const dj::Function function =
        drawn.levels.empty() ? with_derivatives(drawn.program) : whole(drawn);
    const dj::Compiled other =
        compile(function, {.specialize = random.pick({dj::Specialize::never, dj::Specialize::never,
                                                      dj::Specialize::always})});
    Placement placement(drawn.arguments, &random);
    if (random.one_in(2)) placement.give_outputs(other, random);
    INFO(placement.describe());
    const Arrays expected = Placement(drawn.arguments).call(compile(function));
    CHECK(mismatch(expected, placement.call(other)) == no_mismatch);
    CHECK(placement.intact());
  });
}

TEST_CASE("Short rows and transposed tensors get the stream's mask, in and out", "[laws]") {
  // Whole and partial groups of rows, and squares of vectors.
  const dj::Shape shape = GENERATE(dj::Shape{3, 64, 48}, dj::Shape{2, 75, 301},
                                   dj::Shape{2, 3, 530}, dj::Shape{2, 4, 64}, dj::Shape{2, 5, 70},
                                   dj::Shape{70, 21, 5}, dj::Shape{45, 1, 13});
  const DType dtype = shape[1] == 75 ? DType::bfloat16 : DType::float32;
  CAPTURE(to_string(shape));
  const auto transposed = [&](unsigned seed) {
    return test::permuted(test::random({shape[0], shape[2], shape[1]}, seed, dtype), {0, 2, 1});
  };
  const dj::Tensor x = transposed(1);
  const dj::Tensor y = transposed(2);
  const auto drop = [](dj::Value key, dj::Value v) { return dj::dropout(key, v, 0.5); };
  compile(dj::vmap(drop, {.in_dims = {dj::unbatched, 0}, .randomness = Randomness::different}))
      .into(y, dj::key(3), x);

  test::Numbers expected = test::values(x);
  const auto size = static_cast<std::size_t>(shape[1] * shape[2]);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] *=
        test::keeps(test::folded(dj::key(3), static_cast<std::int64_t>(i / size)), i % size, 0.5)
            ? 2
            : 0;
  }
  CHECK(test::values(y) == expected);
}

TEST_CASE("A sum has the same bits along any axis of memory", "[laws]") {
  const std::int64_t terms = GENERATE(77, 2100);
  const dj::Tensor x = test::random({terms, 19}, 1);
  const dj::Tensor rows = test::run([](dj::Value v) { return dj::permute(v, {1, 0}); }, {x});
  const auto first_axis = [](dj::Value v) { return dj::sum(v / 3, 0); };
  CHECK(test::bits(test::run(first_axis, {x})) ==
        test::bits(test::run(first_axis, {test::permuted(rows, {1, 0})})));
}

TEST_CASE("A sum of partial sums of partial sums misses no term", "[laws]") {
  constexpr std::int64_t terms = 1024 * 1024 + 1025;
  const auto total = [](dj::Value v) { return dj::sum(dj::broadcast_to(v, {terms, 2}), 0); };
  CHECK(test::values(test::run(total, {test::tensor({2}, {1, -3})})) ==
        test::Numbers{terms, -3 * terms});
}

TEST_CASE("jvp matches finite differences, and vjp is its transpose", "[laws]") {
  for_each_case(24, smooth, 1, check_first_derivatives);

  // Several slices of one value share a gradient, and may overlap or leave gaps.
  static constexpr std::string_view parts[] = {"slice", "slice",         "index", "chunk",
                                               "flip",  "cat_of_slices", "stack", "multiply"};
  Recipe of_parts = smooth;
  of_parts.only = parts;
  for_each_case(8, of_parts, 1, check_first_derivatives);
}

// A random program may leave an operation out, or reach only one of its branches.
TEST_CASE("So does the derivative of each pointwise operation by itself", "[laws]") {
  const auto takes_floats = [](Kind kind) {
    return kind == Kind::number || kind == Kind::floating;
  };
  const auto is_finite = [](const Element& x) { return std::isfinite(x.real); };
  int checked = 0;
  for (const Operation& operation : catalogue()) {
    if (operation.choose != nullptr || !std::ranges::all_of(operation.operands, takes_floats))
      continue;
    Case alone = applied_once(operation, {0.3, -0.7, 1.1, -1.9, 2.6});
    if (!std::ranges::all_of(alone.program.steps.back().example.elements, is_finite)) {
      alone = applied_once(operation, {0.3, 0.45, 0.6, 0.75, 0.9});
    }
    if (!is_float(alone.program.steps.back().example.dtype)) continue;
    INFO(describe(alone));
    Random random(1);
    check_first_derivatives(alone, random);
    ++checked;
  }
  CHECK(checked >= 24);
}

TEST_CASE("Second derivatives match finite differences, forward and in reverse", "[laws]") {
  for_each_case(10, smooth, 1, [](const Case& drawn, Random& random) {
    const std::vector<std::size_t> primals = primals_of(drawn.program);
    const Arrays tangents = directions_like(random, pick(drawn.arguments, primals));
    const std::size_t given = drawn.arguments.size();
    const std::size_t size = primals.size();
    // The Hessian is symmetric, so the jvp and the vjp of the gradient both multiply it by the
    // tangents.
    const dj::Compiled compiled = compile([&](const Values& all) {
      const dj::Function gradients =
          gradients_of(restricted(whole(drawn), part(all, 0, given), primals));
      const dj::Jvp forward = dj::jvp(gradients, pick(all, primals), part(all, given, size));
      return joined(joined(forward.outputs, forward.tangents),
                    dj::vjp(gradients, pick(all, primals)).pullback.call(part(all, given, size)));
    });
    const auto run = [&](const Arrays& at) {
      return Placement(joined(at, tangents)).call(compiled);
    };
    const Arrays expected = differences([&](const Arrays& at) { return part(run(at), 0, size); },
                                        drawn.arguments, primals, tangents);
    CHECK(mismatch(joined(expected, expected), part(run(drawn.arguments), size, 2 * size)) ==
          no_mismatch);
  });
}
