#pragma once

// A program's text as lines of tokens. It takes any bytes, and checks nothing.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dropjit::fuzz {

using Line = std::vector<std::string>;
using Listing = std::vector<Line>;
using Extents = std::vector<std::int64_t>;

/// Leaves out comments and blank lines.
Listing read_listing(std::string_view text);
std::string text_of(const Listing& listing);

/// The first value that a line defines.
struct Definition {
  std::string name;
  std::string dtype;
  Extents shape{};
  bool is_number = false;

  /// The type, as it is written after a line's colon.
  std::string type() const;
};

std::optional<Definition> definition_in(const Line& line);

/// Such as "[4, 8]".
std::string spelled(const Extents& extents);

}  // namespace dropjit::fuzz
