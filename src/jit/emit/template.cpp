#include "jit/emit/template.hpp"

#include <algorithm>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

struct File {
  std::string_view path;
  std::string_view text;
};

constexpr File embedded_files[] = {
#include "templates.inc"
};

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
  while (const std::optional<FirstSlot> cut = first_slot(line)) {
    const auto [before, name, after] = *cut;
    const auto slot = slots.find(name);
    if (slot == slots.end()) fail<Error>("template {} has no value for its slot {}", path, name);

    const bool alone =
        result.empty() && before.find_first_not_of(' ') == std::string_view::npos && after.empty();
    if (alone) return indented(slot->second, before);
    result.append(before).append(slot->second);
    line = after;
  }
  return result.append(line) + '\n';
}

}  // namespace

std::string_view template_text(std::string_view path) {
  for (const File& file : embedded_files) {
    if (file.path == path) return file.text;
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

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  return line;
}

std::optional<FirstSlot> first_slot(std::string_view line) {
  const std::size_t open = line.find("${");
  const std::size_t close = line.find('}', open);
  if (close == std::string_view::npos) return std::nullopt;
  return FirstSlot{line.substr(0, open), line.substr(open + 2, close - open - 2),
                   line.substr(close + 1)};
}

}  // namespace dropjit::jit
