#include "jit/text/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "jit/text/format.hpp"
#include "jit/text/words.hpp"

namespace dropjit::jit {
namespace {

struct Unit {
  std::string_view names;  ///< Each between spaces.
  double value;
};

constexpr std::array<Unit, 11> size_units{{
    {" b byte bytes ", 1},
    {" k ki kib kibibyte kibibytes ", 0x1p10},
    {" m mi mib mebibyte mebibytes ", 0x1p20},
    {" g gi gib gibibyte gibibytes ", 0x1p30},
    {" t ti tib tebibyte tebibytes ", 0x1p40},
    {" p pi pib pebibyte pebibytes ", 0x1p50},
    {" kb kilobyte kilobytes ", 1e3},
    {" mb megabyte megabytes ", 1e6},
    {" gb gigabyte gigabytes ", 1e9},
    {" tb terabyte terabytes ", 1e12},
    {" pb petabyte petabytes ", 1e15},
}};

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;
constexpr std::array<Unit, 7> age_units{{
    {" s sec secs second seconds ", 1},
    {" m min mins minute minutes ", minute},
    {" h hr hrs hour hours ", hour},
    {" d day days ", day},
    {" w wk wks week weeks ", 7 * day},
    {" mo month months ", 30 * day},
    {" y yr yrs year years ", 365 * day},
}};

/// Removes and returns the start of `rest` that consists of `characters`.
std::string_view take(std::string_view& rest, std::string_view characters) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
  rest.remove_prefix(taken.size());
  return taken;
}

/// `value` trimmed, with the no-break spaces of text copied from a page turned into plain ones.
std::string with_plain_spaces(std::string_view value) {
  std::string plain(value);
  for (const std::string_view space : {"\t", "\u00a0", "\u2009", "\u202f"}) {
    for (std::size_t at = 0; (at = plain.find(space, at)) != std::string::npos;) {
      plain.replace(at, space.size(), 1, ' ');
    }
  }
  return std::string(trim(plain));
}

/// Reads a number and the spaces after it. A comma is refused, as "1,500" has two meanings.
std::optional<double> take_number(std::string_view& rest) {
  if (rest.find_first_of("0123456789.") != 0) return std::nullopt;
  double number = 0;
  const auto [end, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (failure != std::errc{}) return std::nullopt;
  rest.remove_prefix(end - rest.data());
  take(rest, " ");
  return number;
}

std::optional<double> find_unit(std::span<const Unit> units, std::string_view name) {
  if (name.find(' ') != std::string_view::npos) return std::nullopt;
  const std::string word = text(" {} ", lower_case(name));
  for (const Unit& unit : units) {
    if (unit.names.find(word) != std::string_view::npos) return unit.value;
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view setting, std::string_view value) {
  const std::string plain = with_plain_spaces(value);
  std::string_view rest = plain;
  const auto number = take_number(rest);
  const auto unit = find_unit(size_units, rest.empty() ? "b" : rest);
  if (!number || !unit) {
    fail("{}: cannot read '{}' as a size: write it like 500M, 1.5 GiB or 2gb{}", setting,
         one_line(value), rest.starts_with(',') ? ", with no comma" : "");
  }
  const double bytes = *number * *unit;
  if (bytes >= 0x1p63) fail("{}: the size '{}' is too large", setting, one_line(value));
  if (*unit == 1 && bytes != std::floor(bytes)) {
    fail("{}: the size '{}' needs a unit, such as M or G", setting, one_line(value));
  }
  return static_cast<std::uint64_t>(std::llround(bytes));
}

Seconds parse_age(std::string_view setting, std::string_view value) {
  const std::string plain = with_plain_spaces(value);
  std::string_view rest = plain;
  if (rest == "0") return {};
  if (rest.ends_with(" ago")) rest.remove_suffix(4);
  Seconds age{};
  do {
    const auto number = take_number(rest);
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789. "));
    rest.remove_prefix(name.size());
    take(rest, " ");
    const auto unit = find_unit(age_units, name);
    if (!number || !unit) {
      fail("{}: cannot read '{}' as an age: write it like 7d, 2 weeks or 1h30m", setting,
           one_line(value));
    }
    if (name == "M") {
      fail("{}: the M in '{}' could mean minutes or months: write min or mo", setting,
           one_line(value));
    }
    age += Seconds(*number * *unit);
  } while (!rest.empty());
  return age;
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  for (; size >= 1023.95; size /= 1024) prefixes.remove_prefix(1);
  return text("{:.1f} {}iB", size, prefixes.front());
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 1) return text("{:.0f} ms", seconds * 1000);
  if (seconds < 10) return text("{:.1f} s", seconds);
  if (seconds < 2 * minute) return text("{:.0f} s", seconds);
  if (seconds < 2 * hour) return text("{:.0f} min", seconds / minute);
  if (seconds < 2 * day) return text("{:.0f} h", seconds / hour);
  return text("{:.0f} d", seconds / day);
}

}  // namespace dropjit::jit
