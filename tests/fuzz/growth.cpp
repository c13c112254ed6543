#include "fuzz/growth.hpp"

#include <algorithm>
#include <numeric>

#include "fuzz/vocabulary.hpp"

namespace dropjit::fuzz {
namespace {

using std::to_string;

/// Writes the lines that apply one random operation to the value `x_`.
class Grower {
 public:
  Grower(const std::vector<Definition>& values, Dice& dice)
      : values_(values), dice_(dice), x_(dice.one_in(2) ? values.back() : dice.pick(values)) {
    // Extreme extents are for testing the parser. Here they would only overflow shape arithmetic.
    for (std::int64_t& extent : x_.shape) extent = std::clamp<std::int64_t>(extent, 0, 1LL << 60);
  }

  Listing grow() && {
    constexpr void (Grower::* steps[])() = {&Grower::unary, &Grower::binary, &Grower::select,
                                            &Grower::convert, &Grower::broadcast, &Grower::reshape,
                                            &Grower::draw,
                                            // These need an axis.
                                            &Grower::permute, &Grower::slice, &Grower::slice,
                                            &Grower::cat, &Grower::reduce, &Grower::pack};
    constexpr std::size_t for_any_rank = 7;
    (this->*steps[dice_.below(x_.shape.empty() ? for_any_rank : std::size(steps))])();
    return read_listing(text_);
  }

 private:
  void unary() {
    const bool is_check = dice_.one_in(8);
    add(is_check ? word(words::checks) + " " + x_.name + " for=dropout"
                 : word(words::unary) + " " + x_.name,
        x_);
  }

  void binary() { add(word(words::binary) + " " + x_.name + ", " + like(x_), x_); }

  void select() {
    const std::string test =
        add(word(words::comparisons) + " " + x_.name + ", " + like(x_), as("bool"));
    add("where " + test + ", " + like(x_) + ", " + x_.name, x_);
  }

  void convert() {
    Definition result = as(word(words::dtypes));
    if (dice_.one_in(4)) result.is_number = result.shape.empty() && !result.is_number;
    add((dice_.one_in(2) ? "cast " : "promote ") + x_.name, result);
  }

  void broadcast() {
    Extents shape = x_.shape;
    std::replace(shape.begin(), shape.end(), std::int64_t{1}, number());
    if (shape == x_.shape) shape.insert(shape.begin(), number());
    add("broadcast_to " + x_.name, shaped(shape));
  }

  /// Merges two axes, or splits one.
  void reshape() {
    Extents shape = x_.shape;
    const auto at = shape.begin() + dice_.below(std::ssize(shape) + 1);
    if (shape.end() - at > 1 && dice_.one_in(2)) {
      __builtin_mul_overflow(at[0], at[1], &at[1]);
      shape.erase(at);
    } else {
      const std::int64_t factor = at == shape.end() ? 1 : std::gcd(*at, 1 + dice_.below(12));
      if (at != shape.end()) *at /= factor;
      shape.insert(at, factor);
    }
    add("reshape " + x_.name, shaped(shape));
  }

  void draw() {
    Extents strides(x_.shape.size());
    for (std::int64_t& stride : strides) stride = dice_.one_in(3) ? 1 : number();
    const Definition integers{.name = {}, .dtype = "int64", .shape = x_.shape};
    const std::string position =
        dice_.one_in(3) ? like(integers) : add("position strides=" + spelled(strides), integers);
    const Definition keys{.name = {}, .dtype = word(words::keys), .shape = x_.shape};
    const std::string operands = " " + like(keys) + ", " + position;
    switch (dice_.below(3)) {
      case 0: add("fold_in" + operands, keys); break;
      case 1: add(word(words::noise) + operands + " for=uniform", x_); break;
      default: add("keep" + operands + ", " + like(integers) + " for=dropout", as("bool"));
    }
  }

  void permute() {
    Extents axes(x_.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    Extents shape = x_.shape;
    const std::size_t a = axis();
    const std::size_t b = axis();
    std::swap(axes[a], axes[b]);
    std::swap(shape[a], shape[b]);
    add("permute " + x_.name + " axes=" + spelled(axes), shaped(shape));
  }

  void slice() {
    const std::size_t along = axis();
    Extents shape = x_.shape;
    const std::int64_t step = dice_.below(6) - 2;
    const std::int64_t skipped = std::min(dice_.below<std::int64_t>(3), shape[along] / 2);
    const std::int64_t start = step < 0 ? shape[along] - 1 - skipped : skipped;
    if (step == 0) {
      shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(along));
    } else {
      shape[along] = (shape[along] - skipped + std::abs(step) - 1) / std::abs(step);
    }
    add("slice " + x_.name + " axis=" + to_string(along) + " start=" + to_string(start) +
            " step=" + to_string(step),
        shaped(shape));
  }

  void cat() {
    const std::size_t along = axis();
    Extents shape = x_.shape;
    if (dice_.one_in(3)) shape[along] = number();
    const std::string other = like(shaped(shape));
    shape[along] += x_.shape[along];
    add("cat " + x_.name + ", " + other + " axis=" + to_string(along), shaped(shape));
  }

  void reduce() {
    Extents axes;
    Extents shape = x_.shape;
    for (std::size_t index = 0; index < shape.size(); ++index) {
      if (dice_.one_in(2)) continue;
      axes.push_back(static_cast<std::int64_t>(index));
      shape[index] = 1;
    }
    const std::string total =
        add(word(words::reductions) + " " + x_.name + " axes=" + spelled(axes), shaped(shape));
    if (dice_.one_in(2)) add("broadcast_to " + total, x_);
  }

  void pack() {
    Definition bits = as("uint8");
    bits.shape.back() = (bits.shape.back() + 7) / 8;
    const std::string packed = add("pack_mask " + add("cast " + x_.name, as("bool")), bits);
    if (dice_.one_in(2)) add("unpack_mask " + add("stored " + packed, bits), as("bool"));
  }

  /// Writes a line, and gives the name that it defines.
  std::string add(const std::string& operation, const Definition& result) {
    std::string name = "%n" + to_string(dice_.below(1'000'000));
    text_ += name + " = " + operation + " : " + result.type() + "\n";
    return name;
  }

  /// Names a value of the type of `wanted`: an existing value, a new input, or a broadcast scalar.
  std::string like(const Definition& wanted) {
    std::vector<std::string> names;
    for (const Definition& value : values_) {
      if (value.dtype == wanted.dtype && value.shape == wanted.shape) names.push_back(value.name);
    }
    if (!names.empty() && !dice_.one_in(4)) return dice_.pick(names);
    if (dice_.one_in(2)) return add("input", wanted);
    return add("broadcast_to " + add("input", {.name = {}, .dtype = wanted.dtype}), wanted);
  }

  Definition as(const std::string& dtype) const { return {{}, dtype, x_.shape, x_.is_number}; }
  Definition shaped(const Extents& shape) const { return {{}, x_.dtype, shape}; }

  std::size_t axis() { return dice_.below(x_.shape.size()); }
  std::int64_t number() { return std::stoll(word(words::small_numbers)); }
  std::string word(words::Group group) { return std::string(dice_.pick(group)); }

  const std::vector<Definition>& values_;
  Dice& dice_;
  Definition x_;
  std::string text_;
};

}  // namespace

Listing grow(const std::vector<Definition>& values, Dice& dice) {
  return Grower(values, dice).grow();
}

}  // namespace dropjit::fuzz
