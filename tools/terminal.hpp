#pragma once

// Escaping and tables for terminal output. A cache entry is untrusted input, so all of its text is
// escaped here before it is printed.

#include <string>
#include <string_view>
#include <vector>

namespace dropjit::tools {

/// `value` with every byte that could move the cursor, reorder text or start an escape sequence
/// spelled as \xNN.
std::string escaped(std::string_view value);

/// As `escaped`, but newlines and tabs stay, and the result ends with a newline.
std::string escaped_lines(std::string_view value);

/// Rows of text in aligned columns.
class Table {
 public:
  /// `alignment` has a '<' or a '>' for each column.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  /// Appends a row, and escapes its cells.
  void add(std::vector<std::string> row);
  std::string render() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace dropjit::tools
