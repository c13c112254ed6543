#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace dropjit::jit {

/// Splits a program's text into tokens, a line at a time, in time linear in the text's length. Each
/// method that expects a token throws `ValueError` if it finds another.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  /// Moves to the next line that is more than spaces and a comment. False if there is none.
  bool next_line();
  /// The number of the current line, counting from 1.
  std::size_t line_number() const { return line_number_; }

  /// Whether `token` comes next.
  bool sees(std::string_view token);
  /// Whether `token` comes next. If so, it is consumed.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  bool at_line_end() { return peek().empty(); }
  void expect_line_end();

  /// Reads a word: letters, digits and any of `_.+-`. An error says that `what` was expected.
  std::string_view word(std::string_view what);
  bool sees_value_name() { return peek().starts_with('%'); }
  /// Reads a value's name, such as `%1`.
  std::string_view value_name();
  /// Reads a string in double quotes, and returns it without them.
  std::string_view quoted();

  /// Throws a `ValueError` that says `what` was expected, and shows the next token.
  [[noreturn]] void refuse(std::string_view what);

 private:
  /// The next token. Empty at the end of the line.
  std::string_view peek();
  std::string_view take();

  std::string_view rest_;  ///< The text after the current line.
  std::string_view line_;  ///< The unread part of the current line.
  std::size_t line_number_ = 0;
};

/// `token` for an error message: quoted, cut short if it is long, and with odd bytes escaped.
std::string shown(std::string_view token);

/// Parses all of `word` as a number. It is instantiated for `double` and the 64-bit integers.
template <class Number>
Number number_in(std::string_view word);

}  // namespace dropjit::jit
