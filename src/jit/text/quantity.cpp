#include "jit/text/quantity.hpp"

#include <charconv>
#include <cmath>
#include <optional>

#include "jit/text/format.hpp"
#include "jit/text/words.hpp"

namespace dropjit::jit {
namespace {

/// The bytes in a unit, whose name is in lower case.
std::optional<double> find_unit(const std::string& name) {
  const auto is_spelled_out = [&](const std::string& prefix) {
    return name == prefix + "byte" || name == prefix + "bytes";
  };
  if (name.empty() || name == "b" || is_spelled_out("")) return 1;
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"kilo", "mega", "giga", "tera", "peta"}) {
    binary *= 1024;
    decimal *= 1000;
    const std::string letter = prefix.substr(0, 1);
    if (name == letter + "b" || is_spelled_out(prefix)) return decimal;
    if (name == letter || name == letter + "i" || name == letter + "ib") return binary;
    if (is_spelled_out(prefix.substr(0, 2) + "bi")) return binary;  // Such as "kibibytes".
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view origin, std::string_view value) {
  const std::string plain = lower_case(trim(with_plain_spaces(value)));
  std::string_view rest = plain;
  double number = 0;
  const auto [end, failure] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  // from_chars would also take "-1", "inf" and "nan".
  const bool has_number = failure == std::errc{} && plain.find_first_of("0123456789.") == 0;
  if (has_number) rest.remove_prefix(end - plain.data());
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  const auto unit = find_unit(std::string(rest));
  if (!has_number || !unit) {
    // A comma is refused because "1,500" has two meanings.
    fail("{}: cannot read '{}' as a size: write it like 500M, 1.5 GiB or 2gb{}", origin,
         one_line(value), rest.starts_with(',') ? ", with no comma" : "");
  }
  const double bytes = number * *unit;
  if (bytes >= 0x1p63) fail("{}: the size '{}' is too large", origin, one_line(value));
  if (*unit == 1 && bytes != std::floor(bytes)) {
    fail("{}: the size '{}' needs a unit, such as M or G", origin, one_line(value));
  }
  return static_cast<std::uint64_t>(std::llround(bytes));
}

}  // namespace dropjit::jit
