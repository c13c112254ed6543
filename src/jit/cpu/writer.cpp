#include "jit/cpu/writer.hpp"

#include <algorithm>

#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(' '), line.size());
}

/// Removes a loop's body and its closing brace from `lines`, and returns the body.
std::string_view take_body(std::string_view& lines, std::size_t indent) {
  const std::string closing = "\n" + std::string(indent, ' ') + "}\n";
  const std::size_t end = lines.find(closing);
  if (end == std::string_view::npos) fail<Error>("a loop in a template has no end: {}", lines);
  const std::string_view body = lines.substr(0, end + 1);
  lines.remove_prefix(end + closing.size());
  return body;
}

/// The word that follows `keyword` in a loop's header.
std::string word_after(std::string_view header, std::string_view keyword) {
  header.remove_prefix(header.find(keyword) + keyword.size());
  return std::string(header.substr(0, header.find(' ')));
}

}  // namespace

/// The template that is being printed, and its slots.
struct Writer::Filling {
  std::string_view part;
  SlotLists slots;

  const Slot& find(std::string_view name) const {
    for (const std::span<const Slot> list : slots) {
      const auto found = std::ranges::find(list, name, &Slot::name);
      if (found != list.end()) return *found;
    }
    fail<Error>("template {} has no value for its slot {}", part, name);
  }

  void append_filled(std::string& out, std::string_view line) const {
    while (const std::optional<FirstSlot> cut = first_slot(line)) {
      out.append(cut->before).append(find(cut->name).word);
      line = cut->after;
    }
    out += line;
  }
};

void Writer::print(std::string_view part, SlotLists slots) {
  print_lines(template_text(std::string("llvm/").append(part)), {part, slots});
}

void Writer::line(std::string_view line) { text_.append(indent_, ' ').append(line) += '\n'; }

void Writer::print_lines(std::string_view lines, const Filling& filling) {
  const std::size_t outer = indent_;
  const std::size_t margin = indent_of(lines);
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    const std::size_t indent = indent_of(line);
    line.remove_prefix(indent);
    indent_ = outer + std::max(indent, margin) - margin;
    if (line.starts_with("for ")) {
      print_loop(line, take_body(lines, indent), filling);
    } else {
      print_line(line, filling);
    }
  }
  indent_ = outer;
}

void Writer::print_line(std::string_view line, const Filling& filling) {
  const std::optional<FirstSlot> cut = first_slot(line);
  if (cut && cut->before.empty() && cut->after.empty()) return filling.find(cut->name).lines();
  filling.append_filled(text_.append(indent_, ' '), line);
  text_ += '\n';
}

void Writer::print_loop(std::string_view header, std::string_view body, const Filling& filling) {
  std::string filled;
  filling.append_filled(filled, header);
  const Slot slots[] = {{"counter", word_after(filled, "for %")},
                        {"begin", word_after(filled, " from ")},
                        {"end", word_after(filled, " to ")},
                        {"step", word_after(filled, " by ")},
                        {"body", [&] { print_lines(body, filling); }}};
  print("loop.ll", {slots});
}

}  // namespace dropjit::jit::cpu
