#include "fuzz/mutations.hpp"

#include <algorithm>
#include <set>

#include "fuzz/growth.hpp"
#include "fuzz/vocabulary.hpp"

namespace dropjit::fuzz {
namespace {

bool is_name(const std::string& token) { return token[0] == '%'; }

/// The tokens of a line that follow `mark`, or all its tokens if it does not contain `mark`.
std::span<std::string> after(Line& line, const char* mark) {
  const auto found = std::find(line.begin(), line.end(), mark);
  return {found == line.end() ? line.begin() : found + 1, line.end()};
}

/// Changes a text at or after one of its lines.
class Mutator {
 public:
  Mutator(Listing& listing, Dice& dice)
      : listing_(listing), dice_(dice), at_(listing.begin() + dice.below(std::ssize(listing))) {
    for (const Line& line : std::span(listing.begin(), at_)) {
      if (const auto value = definition_in(line)) above_.push_back(*value);
    }
  }

  void mutate() {
    constexpr void (Mutator::* steps[])() = {
        &Mutator::replace_word,     &Mutator::replace_word,     &Mutator::replace_in_types,
        &Mutator::replace_in_types, &Mutator::replace_operand,  &Mutator::insert_operation,
        &Mutator::insert_operation, &Mutator::insert_operation, &Mutator::insert_operation,
        &Mutator::make_input,       &Mutator::return_early,     &Mutator::shuffle_line};
    (this->*dice_.pick(steps))();
  }

 private:
  void replace_word() {
    for (int tries = 0; tries < 8; ++tries) {
      std::string& token = dice_.pick(*at_);
      if (const auto word = word_like(token)) {
        token = *word;
        return;
      }
    }
  }

  /// Changes a dtype or an extent wherever a type has it, so that the types still agree.
  void replace_in_types() {
    const auto value = definition_in(*at_);
    if (!value) return;
    const bool of_dtype = value->shape.empty() || dice_.one_in(3);
    const std::string old = of_dtype ? value->dtype : std::to_string(dice_.pick(value->shape));
    const std::string word = word_like(old).value_or(old);
    for (Line& line : listing_) {
      if (!is_name(line[0])) continue;
      const std::span<std::string> types = after(line, ":");
      std::replace(types.begin(), types.end(), old, word);
    }
  }

  void replace_operand() {
    if (above_.empty()) return;
    use(dice_.pick(above_));
  }

  void insert_operation() {
    if (above_.empty()) return;
    const Listing lines = grow(above_, dice_);
    at_ = listing_.insert(at_, lines.begin(), lines.end()) + std::ssize(lines);
    if (const auto result = definition_in(lines.back())) use(*result);
  }

  /// Turns a value into an input, which removes whatever its operation guaranteed about it.
  void make_input() {
    if (const auto value = definition_in(*at_)) {
      *at_ = read_listing(value->name + " = input : " + value->type())[0];
    }
  }

  /// Keeps only what one value needs. Short programs are quicker, and easier to keep valid.
  void return_early() {
    if (above_.empty()) return;
    std::set<std::string> needed{above_.back().name};
    Listing kept{{"end"}, {"return", above_.back().name}};
    while (at_ != listing_.begin()) {
      const Line& line = *--at_;
      if (is_name(line[0]) && !needed.contains(line[0])) continue;
      needed.insert(line.begin(), line.end());
      kept.push_back(line);
    }
    listing_.assign(kept.rbegin(), kept.rend());
  }

  void shuffle_line() {
    switch (dice_.below(3)) {
      case 0: listing_.erase(at_); break;
      case 1: at_->swap(dice_.pick(listing_)); break;
      default: dice_.pick(*at_) = dice_.pick(dice_.pick(listing_));
    }
  }

  /// Substitutes `value` for a later operand of the same shape and dtype, or adds it to the
  /// results.
  void use(const Definition& value) {
    std::set<std::string> alike;
    for (const Line& line : listing_) {
      const auto other = definition_in(line);
      if (other && other->dtype == value.dtype && other->shape == value.shape)
        alike.insert(line[0]);
    }
    std::vector<std::string*> operands;
    for (Line& line : std::span(at_, listing_.end())) {
      for (std::string& token : after(line, "=")) {
        if (alike.contains(token)) operands.push_back(&token);
      }
    }
    if (!operands.empty() && !dice_.one_in(4)) {
      *dice_.pick(operands) = value.name;
      return;
    }
    for (Line& line : listing_) {
      if (line[0] == "return") line.insert(line.end(), {",", value.name});
    }
  }

  std::optional<std::string> word_like(const std::string& token) {
    for (const words::Group group : words::groups) {
      if (std::find(group.begin(), group.end(), token) == group.end()) continue;
      return std::string(dice_.pick(group));
    }
    if (token.find_first_of("-0123456789") != 0) return std::nullopt;
    return std::string(dice_.one_in(3) ? dice_.pick(words::extreme_numbers)
                                       : dice_.pick(words::small_numbers));
  }

  Listing& listing_;
  Dice& dice_;
  Listing::iterator at_;
  std::vector<Definition> above_;  ///< The values that the lines before `at_` define.
};

}  // namespace

std::string mutated(std::string_view text, unsigned seed) {
  Listing listing = read_listing(text);
  Dice dice(seed);
  if (!listing.empty()) Mutator(listing, dice).mutate();
  return text_of(listing);
}

}  // namespace dropjit::fuzz
