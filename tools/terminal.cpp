#include "terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cwchar>

namespace dropjit::tools {
namespace {

struct Glyph {
  std::size_t bytes = 1;
  int columns = -1;  ///< Negative if it is not safe to print.
};

/// Decodes the first character. This relies on the UTF-8 locale that `main` sets: without it, only
/// ASCII counts as printable.
Glyph first_glyph(std::string_view value) {
  if (value[0] >= ' ' && value[0] <= '~') return {1, 1};
  std::mbstate_t state{};
  wchar_t c = 0;
  const std::size_t bytes = std::mbrtowc(&c, value.data(), value.size(), &state);
  if (bytes == 0 || bytes > value.size()) return {};
  const bool changes_direction = c == 0x061c || c == 0x200e || c == 0x200f ||
                                 (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return {bytes, changes_direction ? -1 : wcwidth(c)};
}

std::string escape(std::string_view value, std::string_view kept) {
  std::string safe;
  while (!value.empty()) {
    const Glyph glyph = first_glyph(value);
    const std::string_view bytes = value.substr(0, glyph.bytes);
    if (glyph.columns >= 0 || kept.find(bytes) != std::string_view::npos) {
      safe += bytes;
    } else {
      for (const unsigned char byte : bytes) safe += fmt::format("\\x{:02x}", byte);
    }
    value.remove_prefix(glyph.bytes);
  }
  return safe;
}

std::size_t columns_of(std::string_view safe) {
  std::size_t columns = 0;
  while (!safe.empty()) {
    const Glyph glyph = first_glyph(safe);
    columns += glyph.columns;
    safe.remove_prefix(glyph.bytes);
  }
  return columns;
}

}  // namespace

std::string escaped(std::string_view value) { return escape(value, ""); }

std::string escaped_lines(std::string_view value) {
  std::string safe = escape(value, "\n\t");
  if (!safe.ends_with('\n')) safe += '\n';
  return safe;
}

void Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) cell = escaped(cell);
  rows_.push_back(std::move(row));
}

std::string Table::render() const {
  // One enormous cell must not widen every row: it overflows its column instead.
  constexpr std::size_t widest_column = 120;
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t columns = columns_of(row[i]);
      if (columns <= widest_column) widths[i] = std::max(widths[i], columns);
    }
  }
  std::string lines;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t padding = widths[i] - std::min(widths[i], columns_of(row[i]));
      lines.append(alignment_[i] == '>' ? padding : 0, ' ').append(row[i]);
      lines.append(alignment_[i] == '<' ? padding + 2 : 2, ' ');
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

}  // namespace dropjit::tools
