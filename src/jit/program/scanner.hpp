#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace dropjit::jit {

/// Takes a program's text apart, a line at a time. It passes over each byte a fixed number of
/// times. Whatever expects a token throws `ValueError` if another comes.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  /// Moves to the next line that is more than spaces and a comment. False if there is none.
  bool next_line();
  /// That of the current line, from 1.
  std::size_t line_number() const { return line_number_; }

  /// Whether `token` comes next.
  bool sees(std::string_view token);
  /// The same, and passes it if so.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  bool at_line_end() { return peek().empty(); }
  void expect_line_end();

  /// Letters, digits and the other characters of a number. Errors call it `what`.
  std::string_view word(std::string_view what);
  bool sees_value_name() { return peek().starts_with('%'); }
  /// A word with `%` in front.
  std::string_view value_name();
  /// What stands between two quotes.
  std::string_view quoted();

  /// Throws that `what` was expected, and not the next token.
  [[noreturn]] void refuse(std::string_view what);

 private:
  /// The next token. Empty at the end of the line.
  std::string_view peek();
  std::string_view take();

  std::string_view rest_;  ///< The text after the current line.
  std::string_view line_;  ///< What is left of that.
  std::size_t line_number_ = 0;
};

/// A token in quotes, cut short and fit for a message.
std::string shown(std::string_view token);

/// The number that all of `word` spells. There is one for `double` and for the 64-bit integers.
template <class Number>
Number number_in(std::string_view word);

}  // namespace dropjit::jit
