#include "fuzz/listing.hpp"

#include <algorithm>
#include <cstdlib>

namespace dropjit::fuzz {

Listing read_listing(std::string_view text) {
  Listing listing(1);
  while (!text.empty()) {
    const std::size_t length =
        text[0] == '#' ? text.find('\n') : std::max<std::size_t>(text.find_first_of(" \n,=:[]"), 1);
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(token.size());
    if (token == "\n") {
      listing.emplace_back();
    } else if (token != " " && token[0] != '#') {
      listing.back().emplace_back(token);
    }
  }
  std::erase(listing, Line{});
  return listing;
}

std::string text_of(const Listing& listing) {
  std::string text;
  for (const Line& line : listing) {
    for (const std::string& token : line) {
      const bool is_tight =
          &token == line.data() || text.ends_with('[') || token == "]" || token == ",";
      text.append(is_tight ? "" : " ").append(token);
    }
    text += '\n';
  }
  return text;
}

std::string Definition::type() const {
  return dtype + " " + (is_number ? "number" : spelled(shape));
}

std::optional<Definition> definition_in(const Line& line) {
  auto token = std::find(line.begin(), line.end(), ":");
  if (line.end() - token < 3 || line[0][0] != '%') return std::nullopt;
  Definition value{.name = line[0], .dtype = token[1], .is_number = token[2] == "number"};
  for (token += 3; token != line.end() && *token != "]"; ++token) {
    if (*token != ",") value.shape.push_back(std::strtoll(token->c_str(), nullptr, 10));
  }
  return value;
}

std::string spelled(const Extents& extents) {
  std::string list;
  for (const std::int64_t extent : extents)
    list += (list.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + list + "]";
}

}  // namespace dropjit::fuzz
