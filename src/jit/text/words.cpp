#include "jit/text/words.hpp"

#include <algorithm>

namespace dropjit::jit {

std::vector<std::string_view> split(std::string_view value, std::string_view separators) {
  std::vector<std::string_view> runs;
  for (std::size_t at = 0; (at = value.find_first_not_of(separators, at)) != value.npos;) {
    runs.push_back(value.substr(at, value.find_first_of(separators, at) - at));
    at += runs.back().size();
  }
  return runs;
}

std::string_view trim(std::string_view value) {
  constexpr std::string_view padding = " \t\r\n\"'";
  value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
  return value.substr(0, value.find_last_not_of(padding) + 1);
}

std::string with_plain_spaces(std::string_view value) {
  std::string plain(value);
  for (const std::string_view space : {"\t", "\u00a0", "\u2009", "\u202f"}) {
    for (std::size_t at = 0; (at = plain.find(space, at)) != std::string::npos;) {
      plain.replace(at, space.size(), 1, ' ');
    }
  }
  return plain;
}

std::string lower_case(std::string_view value) {
  std::string lower(value);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace dropjit::jit
