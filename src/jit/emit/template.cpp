#include "jit/emit/template.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  return line;
}

std::string indented(std::string_view lines, std::string_view indent) {
  std::string result;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (!line.empty()) result.append(indent).append(line);
    result += '\n';
  }
  return result;
}

std::string fill_line(std::string_view line, const Slots& slots, std::string_view path) {
  std::string result;
  for (auto open = line.find("${"); open != std::string_view::npos; open = line.find("${")) {
    const std::size_t close = line.find('}', open);
    const std::string_view name = line.substr(open + 2, close - open - 2);
    const auto slot = slots.find(name);
    if (slot == slots.end()) fail<Error>("template {} has no value for its slot {}", path, name);

    const bool alone =
        result.empty() && line.find_first_not_of(' ') == open && close + 1 == line.size();
    if (alone) return indented(slot->second, line.substr(0, open));
    result.append(line.substr(0, open)).append(slot->second);
    line.remove_prefix(close + 1);
  }
  return result.append(line) + '\n';
}

}  // namespace

std::string_view template_text(std::string_view path) {
  using File = std::pair<std::string_view, std::string_view>;
  for (const File& file : std::initializer_list<File>{
#include "templates.inc"
       }) {
    if (file.first == path) return file.second;
  }
  fail<Error>("there is no template {}", path);
}

std::string fill(std::string_view path, const Slots& slots) {
  return fill_text(path, template_text(path), slots);
}

std::string fill_text(std::string_view name, std::string_view text, const Slots& slots) {
  std::string result;
  while (!text.empty()) result += fill_line(take_line(text), slots, name);
  return result;
}

}  // namespace dropjit::jit
