#include "jit/program/scanner.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The characters that count as spaces. They include the Unicode spaces that come with text from a
/// web page or a word processor, and the byte order mark.
constexpr std::array<std::string_view, 7> spaces = {" ",      "\t",     "\u00a0", "\u2009",
                                                    "\u202f", "\u200b", "\ufeff"};

bool is_in_word(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         c == '.' || c == '-' || c == '+';
}

/// The length of the longest prefix of `text` whose characters all pass `test`.
template <class Test>
std::size_t span_of(std::string_view text, Test test) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, test) - text.begin());
}

}  // namespace

Scanner::Scanner(std::string_view text) : rest_(text) {}

bool Scanner::next_line() {
  while (!rest_.empty()) {
    line_ = rest_.substr(0, span_of(rest_, [](char c) { return c != '\n' && c != '\r'; }));
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++line_number_;
    if (!at_line_end()) return true;
  }
  return false;
}

std::string_view Scanner::peek() {
  const auto is_next = [&](std::string_view space) { return line_.starts_with(space); };
  for (const std::string_view* space{};
       (space = std::ranges::find_if(spaces, is_next)) != spaces.end();) {
    line_.remove_prefix(space->size());
  }
  if (line_.empty() || line_[0] == '#') return {};
  if (line_[0] == '"') return line_.substr(0, std::min(line_.find('"', 1), line_.size()) + 1);
  const bool goes_on = line_[0] == '%' || is_in_word(line_[0]);
  return line_.substr(0, 1 + (goes_on ? span_of(line_.substr(1), is_in_word) : 0));
}

std::string_view Scanner::take() {
  const std::string_view token = peek();
  line_.remove_prefix(token.size());
  return token;
}

bool Scanner::sees(std::string_view token) { return peek() == token; }

bool Scanner::accept(std::string_view token) { return sees(token) && !take().empty(); }

void Scanner::expect(std::string_view token) {
  if (!accept(token)) refuse(shown(token));
}

void Scanner::expect_line_end() {
  if (!at_line_end()) refuse("the end of the line");
}

std::string_view Scanner::word(std::string_view what) {
  if (at_line_end() || !is_in_word(line_[0])) refuse(what);
  return take();
}

std::string_view Scanner::value_name() {
  if (!sees_value_name() || sees("%") || peek().find_first_of(".+-") != std::string_view::npos)
    refuse("a value such as %1");
  return take();
}

std::string_view Scanner::quoted() {
  const std::string_view token = peek();
  if (token.size() < 2 || token.front() != '"' || token.back() != '"') refuse("text in quotes");
  return take().substr(1, token.size() - 2);
}

void Scanner::refuse(std::string_view what) {
  fail("expected {}, got {}", what, at_line_end() ? "the end of the line" : shown(peek()));
}

std::string shown(std::string_view token) {
  constexpr std::size_t longest = 40;
  std::string safe;
  for (const unsigned char c : token.substr(0, longest)) {
    safe += c >= ' ' && c < 0x7f ? std::string(1, static_cast<char>(c)) : text("\\x{:02x}", c);
  }
  return text("'{}{}'", safe, token.size() > longest ? "..." : "");
}

template <class Number>
Number number_in(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  if (error == std::errc::result_out_of_range) fail("{} is out of range", shown(word));
  if (error != std::errc() || end != word.end()) {
    fail("expected {}, got {}", std::is_integral_v<Number> ? "an integer" : "a number",
         shown(word));
  }
  return number;
}

template double number_in(std::string_view);
template std::int64_t number_in(std::string_view);
template std::uint64_t number_in(std::string_view);

}  // namespace dropjit::jit
