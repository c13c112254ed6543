#include "jit/program/signatures.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "jit/program/syntax.hpp"
#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The set of dtypes that a signature's letter stands for.
struct Kind {
  char letter;
  std::string_view name;
  bool (*holds)(DType dtype);
};

constexpr std::array<Kind, 10> kinds = {{
    {'a', "anything", [](DType) { return true; }},
    {'n', "a number", [](DType d) { return !is_key(d); }},
    {'r', "an integer or a float", [](DType d) { return !is_key(d) && d != DType::boolean; }},
    {'f', "a float", is_floating},
    {'i', "an integer or bool", [](DType d) { return !is_key(d) && !is_floating(d); }},
    {'b', "bool", [](DType d) { return d == DType::boolean; }},
    {'u', "uint8", [](DType d) { return d == DType::uint8; }},
    {'l', "int64", [](DType d) { return d == DType::int64; }},
    {'k', "a key", is_key},
    {'s', "a saved key", [](DType d) { return d == DType::saved_key; }},
}};

/// Matches the operands and then the results, and remembers the dtype that the capitals stand for.
class Matcher {
 public:
  explicit Matcher(std::string_view operation) : operation_(operation) {}

  void match(std::string_view noun, std::string_view letters, const std::vector<DType>& dtypes) {
    const bool repeats = letters.ends_with('+');
    if (repeats) letters.remove_suffix(1);
    if (repeats ? dtypes.size() < letters.size() : dtypes.size() != letters.size()) {
      fail("{}: it has {}{} {}{}, got {}", operation_, repeats ? "at least " : "", letters.size(),
           noun, letters.size() == 1 ? "" : "s", dtypes.size());
    }
    for (std::size_t index = 0; index < dtypes.size(); ++index) {
      const std::string wanted =
          mismatch(letters[std::min(index, letters.size() - 1)], dtypes[index]);
      if (wanted.empty()) continue;
      fail("{}: {} {} must be {}, got {}", operation_, noun, index, wanted,
           spelling_of(dtypes[index]));
    }
  }

 private:
  /// Describes the dtype that `letter` requires, if `dtype` does not match. Empty if it matches.
  std::string mismatch(char letter, DType dtype) {
    const bool is_capital = letter < 'a';
    const Kind& kind =
        *std::ranges::find(kinds, is_capital ? letter - 'A' + 'a' : letter, &Kind::letter);
    if (!kind.holds(dtype)) return std::string(kind.name);
    if (!is_capital) return {};
    if (!common_) common_ = dtype;
    return dtype == *common_ ? "" : spelling_of(*common_);
  }

  std::string_view operation_;
  std::optional<DType> common_;
};

}  // namespace

void check_signature(std::string_view signature, const Statement& statement) {
  std::vector<DType> operands;
  for (const Value& operand : statement.operands) operands.push_back(operand.dtype());
  std::vector<DType> results;
  results.reserve(statement.types.size());
  for (const Type& type : statement.types) results.push_back(type.dtype);

  const std::size_t arrow = signature.find('>');
  Matcher matcher(statement.primitive.name);
  matcher.match("operand", signature.substr(0, arrow), operands);
  matcher.match("result", signature.substr(arrow + 1), results);
}

}  // namespace dropjit::jit
