#include "quantities.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "fail.hpp"
#include "words.hpp"

namespace dropjit::tools {
namespace {

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;

/// The seconds in a unit of time.
std::optional<double> find_unit(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{{
      {"s sec secs second seconds", 1},
      {"m min mins minute minutes", minute},
      {"h hr hrs hour hours", hour},
      {"d day days", day},
      {"w wk wks week weeks", 7 * day},
      {"mo month months", 30 * day},
      {"y yr yrs year years", 365 * day},
  }};
  for (const auto& [names, seconds] : units) {
    if (has_word(names, lower_case(name))) return seconds;
  }
  return std::nullopt;
}

/// Removes and returns the first `count` characters of `rest`, and skips the spaces after them.
std::string_view take(std::string_view& rest, std::size_t count) {
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(std::min(rest.find_first_not_of(' ', taken.size()), rest.size()));
  return taken;
}

std::optional<double> take_number(std::string_view& rest) {
  // from_chars would also take "-1", "inf" and "nan".
  if (rest.find_first_of("0123456789.") != 0) return std::nullopt;
  double number = 0;
  const auto [end, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (failure != std::errc{}) return std::nullopt;
  take(rest, end - rest.data());
  return number;
}

/// Replaces each control character and backslash with '?', as the library's error for a bad size
/// does.
std::string quotable(std::string_view value) {
  std::string line(value);
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; }, '?');
  return line;
}

}  // namespace

Seconds parse_age(std::string_view option, std::string_view value) {
  const std::string plain = with_plain_spaces(value);
  std::string_view rest = trim(plain);
  if (rest == "0") return {};
  if (rest.ends_with(" ago")) rest.remove_suffix(4);
  Seconds age{};
  do {
    const auto number = take_number(rest);
    const std::string_view name = take(rest, rest.find_first_of("0123456789. "));
    const auto unit = find_unit(name);
    if (!number || !unit) {
      fail("{}: cannot read '{}' as an age: write it like 7d, 2 weeks or 1h30m", option,
           quotable(value));
    }
    if (name == "M") {
      fail("{}: the M in '{}' could mean minutes or months: write min or mo", option,
           quotable(value));
    }
    age += Seconds(*number * *unit);
  } while (!rest.empty());
  return age;
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  for (; size >= 1023.95; size /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", size, prefixes.front());
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (seconds < 2 * minute) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * hour) return fmt::format("{:.0f} min", seconds / minute);
  if (seconds < 2 * day) return fmt::format("{:.0f} h", seconds / hour);
  return fmt::format("{:.0f} d", seconds / day);
}

std::string timestamp(CacheFile::Time time) {
  constexpr double end_of_9999 = 253'402'300'799;
  const double seconds = std::clamp(time.time_since_epoch().count(), 0.0, end_of_9999);
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(seconds)));
}

}  // namespace dropjit::tools
