#include "reference/drawing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "support/numbers.hpp"

namespace reference {
namespace {

using enum DType;
using dropjit::Randomness;

constexpr double infinity = std::numeric_limits<double>::infinity();

Array reals(const Shape& shape, const std::function<double()>& next) {
  Array result{float64, shape, std::vector<Element>(count(shape))};
  for (Element& element : result.elements) element.real = next();
  return result;
}

Array draw_bits(Random& random, DType dtype, const Shape& shape) {
  std::vector<std::uint64_t> words(count(shape) * (is_key(dtype) ? 2 : 1));
  for (std::uint64_t& word : words) {
    // Some words lie at an edge, so that a key's counter carries or wraps, or an integer is at the
    // limit of its dtype.
    const std::uint64_t edge = random.pick({0ULL, 1ULL << 32, 1ULL << (8 * size_of(dtype) - 1)});
    word = random.one_in(4) ? edge - random.below(3U) : random.bits();
    if (dtype == boolean) word &= 1;
  }
  return decode(dtype, shape, words);
}

Shape draw_shape(Random& random, std::size_t rank_limit, std::int64_t elements) {
  while (true) {
    const bool deep = random.one_in(8);
    Shape shape(deep ? rank_limit - random.below(4U)
                     : random.pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5}));
    for (std::int64_t& extent : shape) {
      extent = deep ? random.pick({1, 1, 2, 2, 3})
                    : random.pick({1, 2, 2, 3, 3, 4, 5, 7, 8, 12, 16, 17, 33, 64, 65, 136, 300});
    }
    if (!shape.empty() && random.one_in(6)) {
      shape[random.below(shape.size())] = random.pick({0, 1024, 1025, 1100, 2051});
    }
    Shape filled = shape;
    std::ranges::replace(filled, 0, 1);
    // A recipe that allows far more than 5,000 elements also sets a minimum, to get large shapes.
    if (count(filled) <= elements && count(filled) >= (elements - 5000) / 3) return shape;
  }
}

bool suits(const Array& x, Kind kind) {
  switch (kind) {
    case Kind::any: return true;
    case Kind::number: return !is_key(x.dtype);
    case Kind::floating: return is_float(x.dtype);
    case Kind::integer: return !is_key(x.dtype) && !is_float(x.dtype);
    case Kind::boolean: return x.dtype == boolean;
    case Kind::byte: return x.dtype == uint8;
    case Kind::probability: return false;
    case Kind::key: return is_key(x.dtype) && x.shape.empty();
    case Kind::keys: return is_key(x.dtype);
  }
  return false;
}

bool is_smooth(const Array& x) {
  const auto is_tame = [](const Element& at) { return std::abs(at.real) < 100 && at.slack < 1e-3; };
  return (x.dtype == float64 || !is_float(x.dtype)) && std::ranges::all_of(x.elements, is_tame);
}

/// Whether the value of every step is smooth, for every member.
bool is_smooth(const Case& drawn) {
  Program every_step = drawn.program;
  every_step.outputs.resize(every_step.steps.size());
  std::iota(every_step.outputs.begin(), every_step.outputs.end(), 0);
  bool smooth = true;
  loop(drawn.levels, drawn.arguments, [&](const Arrays& arguments) {
    for (const Array& x : evaluate(every_step, arguments)) smooth = smooth && is_smooth(x);
    return Arrays{};
  });
  return smooth;
}

/// Grows a random program by trial and error: a step that the reference refuses is undone.
class Author {
 public:
  Author(Random& random, const Recipe& recipe)
      : random_(random), recipe_(recipe), rank_limit_(recipe.rank - recipe.levels) {}

  Case write() {
    for (int left = 1 + random_.below(recipe_.operations); left > 0;) {
      const std::size_t before = steps().size();
      try {
        append(pick_operation());
        --left;
      } catch (const Refused&) {
        steps().resize(before);
        std::erase_if(case_.program.inputs, [&](std::size_t step) { return step >= before; });
        kinds_.resize(case_.program.inputs.size());
      }
    }
    choose_outputs();
    for (const std::size_t input : case_.program.inputs) {
      case_.arguments.push_back(steps()[input].example);
    }
    for (int level = 0; level < recipe_.levels; ++level) add_level(level);
    return case_;
  }

 private:
  std::vector<Step>& steps() { return case_.program.steps; }

  /// Favours operations with settings: they change shapes or draw masks, so they have more ways to
  /// go wrong.
  const Operation& pick_operation() {
    if (!recipe_.only.empty()) return operation_named(random_.pick(recipe_.only));
    const auto pick = [&] { return &catalogue()[random_.below(catalogue().size())]; };
    const Operation* operation = pick();
    if (random_.one_in(3)) {
      while (operation->choose == nullptr || operation->operands.size() > 1) operation = pick();
    }
    return *operation;
  }

  void append(const Operation& operation) {
    Step step{&operation};
    Arrays operands;
    for (const Kind kind : operation.operands) {
      step.operands.push_back(pick_operand(kind, operands));
      operands.push_back(steps()[step.operands.back()].example);
    }
    require(operation.name == "to" || !std::ranges::all_of(operands, &Array::host));
    require(!operands[0].host || operation.operands[0] == Kind::number);
    if (operation.choose != nullptr) step.settings = operation.choose(random_, operands[0].shape);
    require(broadcast_size(operands) <= recipe_.elements);
    step.example = operation.meaning(operands, step.settings);

    const Array& result = step.example;
    require(result.shape.size() <= rank_limit_ && count(result.shape) <= recipe_.elements);
    require(!recipe_.smooth || (is_smooth(result) && operation.name != "detach"));
    require(std::ranges::count(result.elements, unknown, &Element::slack) * 4 <=
            count(result.shape));
    steps().push_back(std::move(step));
  }

  static std::int64_t broadcast_size(const Arrays& operands) {
    Shape widest(dropjit::max_rank, 1);
    for (const Array& x : operands) {
      std::transform(x.shape.rbegin(), x.shape.rend(), widest.begin(), widest.begin(),
                     std::ranges::max);
    }
    return count(widest);
  }

  std::size_t pick_operand(Kind kind, const Arrays& others) {
    std::vector<std::size_t> suitable;
    for (std::size_t index = 0; index < steps().size(); ++index) {
      if (suits(steps()[index].example, kind) && !steps()[index].example.host) {
        suitable.push_back(index);
      }
    }
    if (suitable.empty() || random_.one_in(others.empty() ? 10 : 3)) return add_leaf(kind, others);
    return others.empty() && !random_.one_in(3) ? suitable.back() : random_.pick(suitable);
  }

  std::size_t add_leaf(Kind kind, const Arrays& others) {
    DType dtype = uint64;
    const bool of_keys = kind == Kind::key || kind == Kind::keys;
    const Kind wanted = kind == Kind::probability ? Kind::floating : kind;
    if (!of_keys) {
      do {
        dtype = random_.one_in(3) ? float32 : random_.pick(number_dtypes);
        if (recipe_.smooth && (is_float(dtype) || random_.one_in(2))) dtype = float64;
      } while (!suits({dtype}, wanted));
    }
    const bool host = !of_keys && kind != Kind::byte && random_.one_in(kind == wanted ? 4 : 2);
    if (host && dtype != boolean) dtype = is_float(dtype) ? float64 : int64;

    Shape shape;
    if (!host && kind != Kind::key) shape = leaf_shape(others);
    const Array example = draw_values(kind, dtype, shape, host);
    if (!host || random_.one_in(2)) {
      case_.program.inputs.push_back(steps().size());
      kinds_.push_back(kind);
    }
    steps().push_back({.example = example});
    return steps().size() - 1;
  }

  /// A shape for a new argument or constant, which broadcasts against the first operand, if any.
  Shape leaf_shape(const Arrays& others) {
    if (others.empty() || others[0].host) return draw_shape(random_, rank_limit_, recipe_.elements);
    Shape shape = others[0].shape;
    if (random_.one_in(2)) return shape;
    shape.erase(shape.begin(), shape.begin() + random_.below(std::ssize(shape) + 1));
    for (std::int64_t& extent : shape) {
      if (random_.one_in(3)) extent = extent == 1 ? 3 : 1;
    }
    return shape;
  }

  Array draw_values(Kind kind, DType dtype, const Shape& shape, bool host = false) {
    // Repeat some values along an axis, so that they can be laid out with a stride of 0. Not in a
    // smooth case, though: equal values tie for a maximum, which then has no derivative.
    Shape distinct = shape;
    if (!recipe_.smooth && !shape.empty() && random_.one_in(6))
      distinct[random_.below(shape.size())] = 1;
    Array values;
    if (kind == Kind::probability) {
      const auto next = [&]() -> double {
        if (recipe_.smooth || !random_.one_in(5)) return 0.05 + 0.8 * random_.unit();
        return host ? random_.pick({0.0, 1.0}) : random_.pick({0.0, 1.0, 1.0, -0.5, 1.5});
      };
      values = cast(reals(distinct, next), dtype);
    } else if (recipe_.smooth && !is_key(dtype)) {
      const double low = random_.pick({-2.0, 0.2});
      values = cast(reals(distinct, [&] { return low + (2 - low) * random_.unit(); }), dtype);
    } else {
      values = draw_numbers(random_, dtype, distinct);
    }
    values = broadcast(values, shape);
    values.host = host;
    // Give the arguments a little slack. A step that would magnify a small change of them then gets
    // a large slack, and `is_smooth` rejects it.
    if (recipe_.smooth && is_float(dtype) && kind != Kind::probability && !host) {
      for (Element& element : values.elements) element.slack = 1e-5;
    }
    return values;
  }

  /// Makes an output of every step that no other step uses, and of a few more at random.
  void choose_outputs() {
    std::vector<bool> used(steps().size());
    for (const Step& step : steps()) {
      for (const std::size_t operand : step.operands) used[operand] = true;
    }
    for (std::size_t index = 0; index < used.size(); ++index) {
      if (steps()[index].example.host) continue;
      if (!used[index] || random_.one_in(10)) case_.program.outputs.push_back(index);
    }
    if (random_.one_in(12)) case_.program.outputs.push_back(case_.program.outputs[0]);
  }

  int pick_axis(std::size_t rank) {
    const std::int64_t axis = random_.one_in(2) ? 0 : random_.below(static_cast<int>(rank));
    return static_cast<int>(random_.from_either_end(axis, rank));
  }

  /// Wraps one more vmap around the `inner` ones.
  void add_level(std::size_t inner) {
    Level level{
        .size = random_.pick({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 5, inner == 0 ? 17 : 4}),
        .randomness = random_.pick({Randomness::error, Randomness::same, Randomness::different})};
    for (std::size_t which = 0; which < case_.arguments.size(); ++which) {
      Array& x = case_.arguments[which];
      const bool must = is_key(x.dtype) && level.randomness == Randomness::error;
      std::optional<int>& dim = level.in_dims.emplace_back();
      if (x.host || (!must && random_.one_in(is_key(x.dtype) ? 2 : 3))) continue;
      dim = pick_axis(x.shape.size() + 1);
      const auto axis = static_cast<std::ptrdiff_t>(axis_of(*dim, x.shape.size() + 1));
      x.shape.insert(x.shape.begin() + axis, level.size);
      x = draw_values(kinds_[which], x.dtype, x.shape);
    }
    for (const std::size_t output : case_.program.outputs) {
      level.out_dims.emplace_back(pick_axis(steps()[output].example.shape.size() + inner + 1));
    }
    case_.levels.insert(case_.levels.begin(), level);
  }

  Random& random_;
  const Recipe& recipe_;
  std::size_t rank_limit_;
  Case case_;
  std::vector<Kind> kinds_;  ///< The kind of each argument.
};

/// Adds the bits of `value` in `dtype`, and those of its two neighbours.
void add_with_neighbours(std::vector<std::uint64_t>& words, DType dtype, double value) {
  const std::uint64_t word = test::encode(dtype, value);
  words.insert(words.end(), {word - 1, word, word + 1});
}

void add_float_samples(std::vector<std::uint64_t>& words, DType dtype) {
  for (const DType half : {float16, bfloat16}) {
    for (std::uint64_t bits = 0; std::isfinite(test::decode(half, bits)); ++bits) {
      const double value = test::decode(half, bits);
      const double next = test::decode(half, bits + 1);
      const double gap = std::isfinite(next) ? next - value : value - test::decode(half, bits - 1);
      const bool near_an_end = bits < 64 || !std::isfinite(test::decode(half, bits + 64));
      if (!near_an_end && bits % 13 != 0) continue;
      // A float64 next to a tie rounds to the tie in float32. So these samples tell a cast that
      // goes through float32 from one that rounds only once.
      add_with_neighbours(words, dtype, (bits % 3 == 0 ? -1 : 1) * (value + gap / 2));
    }
  }
  for (int exponent = -152; exponent <= 129; ++exponent) {
    for (const double fraction : {1.0, 1.5, 1 + 0x1p-24, 1 + 0x3p-24, 2 - 0x1p-24}) {
      add_with_neighbours(words, dtype, std::ldexp(fraction, exponent));
      add_with_neighbours(words, dtype, -std::ldexp(fraction, exponent));
    }
  }
  for (const double value : {0.0, 127.0, 129.0, 255.0, 32767.0, 32769.0, 0x1p31 - 1, infinity}) {
    add_with_neighbours(words, dtype, value);
    add_with_neighbours(words, dtype, -value);
  }
}

void add_integer_samples(std::vector<std::uint64_t>& words) {
  for (int high = 0; high < 64; ++high) {
    for (const int digits : {0, 8, 11, 24, 53}) {
      const std::uint64_t power = std::uint64_t{1} << high;
      for (const std::uint64_t tie : {power + (power >> digits), power + 3 * (power >> digits)}) {
        words.insert(words.end(), {tie - 1, tie, tie + 1, 1 - tie, 0 - tie, ~tie});
      }
    }
  }
  words.insert(words.end(), {0, 65519, 65520});
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

}  // namespace

Case draw_case(Random& random, const Recipe& recipe) {
  Case drawn = Author(random, recipe).write();
  while (recipe.smooth && !is_smooth(drawn)) drawn = Author(random, recipe).write();
  for (Array& argument : drawn.arguments) {
    for (Element& element : argument.elements) element.slack = 0;
  }
  return drawn;
}

std::vector<Case> every_operation(DType dtype) {
  Random random(static_cast<std::uint64_t>(dtype));
  // Rank 3 suits all the channel dropouts but one. Rows of whole vectors keep the large kernel
  // quick to compile, and the `ragged` argument covers partial vectors.
  const Shape shape = {2, 3, 64};
  Case result;
  Program& program = result.program;
  for (const DType of : {dtype, dtype, dtype, boolean}) {
    result.arguments.push_back(draw_numbers(random, of, shape));
  }
  result.arguments.push_back(draw_numbers(random, uint64, {}));
  result.arguments.push_back({float64, {}, {{0.3}}, true});
  result.arguments.push_back(draw_numbers(random, dtype, {19, 21}));
  result.arguments.push_back(draw_numbers(random, dtype, {2, 1, 2, 3}));
  constexpr std::size_t mask = 3, key = 4, p = 5, ragged = 6, deep = 7;
  for (const Array& argument : result.arguments) {
    program.inputs.push_back(program.steps.size());
    program.steps.push_back({.example = argument});
  }

  const auto append = [&](const Operation& operation, std::size_t first, const Shape& dims = {}) {
    Step step{&operation};
    Arrays operands;
    for (const Kind kind : operation.operands) {
      std::size_t operand = operands.empty() ? first : operands.size();
      if (kind == Kind::boolean && dtype != boolean) operand = mask;
      if (kind == Kind::key || kind == Kind::keys) operand = key;
      if (kind == Kind::probability) operand = p;
      step.operands.push_back(operand);
      operands.push_back(program.steps[operand].example);
      require(kind == Kind::probability || suits(operands.back(), kind));
    }
    if (operation.choose != nullptr) step.settings = operation.choose(random, operands[0].shape);
    if (!dims.empty()) step.settings.dims = dims;
    step.settings.flag = true;
    step.example = operation.meaning(operands, step.settings);
    program.outputs.push_back(program.steps.size());
    program.steps.push_back(step);
  };
  append(operation_named("permute"), ragged, {1, 0});
  append(operation_named("sum"), ragged, {0});
  append(operation_named("sum"), ragged, {1});
  for (const Operation& operation : catalogue()) {
    // An operation that only moves data compiles alike for every dtype, so test it for one only.
    const bool moves = std::ranges::all_of(operation.operands, [](Kind kind) {
      return kind == Kind::any || kind == Kind::boolean || kind == Kind::key || kind == Kind::keys;
    });
    if (moves && dtype != boolean) continue;
    for (const std::size_t first : {std::size_t{0}, deep}) {
      try {
        append(operation, first);
        break;
      } catch (const Refused&) {
        continue;
      }
    }
  }
  std::vector<Case> cases;
  for (const std::size_t output : std::exchange(program.outputs, {})) {
    if (cases.empty() || cases.back().program.outputs.size() == dropjit::max_arguments)
      cases.push_back(result);
    cases.back().program.outputs.push_back(output);
  }
  return cases;
}

Array draw_numbers(Random& random, DType dtype, const Shape& shape) {
  const int style = random.below(8);
  if (is_key(dtype) || dtype == boolean || style < (is_float(dtype) ? 1 : 4)) {
    return draw_bits(random, dtype, shape);
  }
  const auto next = [&] {
    if (style == 1 && random.one_in(4)) {
      return random.pick({0.0, -0.0, 1.0, infinity, -infinity, std::nan(""), 1e-40, 6e-8});
    }
    // Multiples of 1/4 often tie with each other, and their sums are exact.
    return style < 6 ? (random.below(33) - 16) / 4.0 : 6 * random.unit() - 3;
  };
  return cast(reals(shape, next), dtype);
}

Array cast_samples(DType dtype) {
  std::vector<std::uint64_t> words;
  if (size_of(dtype) <= 2) {
    words.resize(dtype == boolean ? 2 : std::size_t{1} << (8 * size_of(dtype)));
    std::iota(words.begin(), words.end(), 0);
  } else if (is_float(dtype)) {
    add_float_samples(words, dtype);
  } else {
    add_integer_samples(words);
  }
  return decode(dtype, {std::ssize(words)}, words);
}

void for_each_seed(std::uint64_t cases, const std::function<void(std::uint64_t seed)>& check) {
  const std::uint64_t first = setting("DROPJIT_TEST_SEED", 1);
  const std::uint64_t end = first + setting("DROPJIT_TEST_CASES", cases);
  for (std::uint64_t seed = first; seed < end; ++seed) check(seed);
}

}  // namespace reference
