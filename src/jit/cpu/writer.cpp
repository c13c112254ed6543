#include "jit/cpu/writer.hpp"

#include <algorithm>
#include <vector>

#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

std::size_t indent_of(std::string_view lines) { return lines.find_first_not_of(' '); }

/// Removes the text up to and including the first `mark` from `rest`, and returns the text before
/// the mark.
std::string_view take_until(std::string_view& rest, std::string_view mark) {
  const std::string_view taken = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(rest.size(), taken.size() + mark.size()));
  return taken;
}

struct Body {
  std::string_view text;
  bool has_else = false;
};

/// Removes a block's body from `lines`, up to and including the line with its closing brace at
/// `indent`.
Body take_body(std::string_view& lines, std::size_t indent) {
  const std::string_view text = take_until(lines, "\n" + std::string(indent, ' ') + "}");
  return {text, take_line(lines) == " else {"};
}

}  // namespace

/// The template that is being printed, and its slots.
struct Writer::Filling {
  std::string_view part;
  SlotLists slots;
  const Filling* outer = nullptr;  ///< The template that expands this one.

  /// Looks up a slot here, and then in the outer templates. A slot that `stands_alone` on its line
  /// must print lines, and any other slot must be a word.
  const Slot& find(std::string_view name, bool stands_alone) const {
    for (const std::span<const Slot> list : slots) {
      const auto found = std::ranges::find(list, name, &Slot::name);
      if (found == list.end()) continue;
      if (stands_alone == static_cast<bool>(found->lines)) return *found;
      fail<Error>("template {} needs {} for its slot {}", part, stands_alone ? "lines" : "a word",
                  name);
    }
    if (outer == nullptr) fail<Error>("template {} has no value for its slot {}", part, name);
    return outer->find(name, stands_alone);
  }

  std::string filled(std::string_view line) const {
    std::string result;
    while (const std::optional<FirstSlot> cut = first_slot(line)) {
      result.append(cut->before).append(find(cut->name, false).word);
      line = cut->after;
    }
    return result.append(line);
  }
};

void Writer::print(std::string_view part, SlotLists slots) { print_part({part, slots}); }

void Writer::print_text(std::string_view lines, SlotLists slots) {
  print_lines(lines, {"without a name", slots});
}

void Writer::line(std::string_view line) { text_.append(indent_, ' ').append(line) += '\n'; }

void Writer::print_part(const Filling& filling) {
  print_lines(template_text(std::string("llvm/").append(filling.part)), filling);
}

void Writer::print_lines(std::string_view lines, const Filling& filling) {
  const std::size_t outer_indent = indent_;
  const std::size_t margin = indent_of(lines);
  while (!lines.empty()) {
    const std::size_t indent = indent_of(lines);
    const std::string_view next = take_line(lines).substr(indent);
    const std::optional<FirstSlot> cut = first_slot(next);
    indent_ = outer_indent + std::max(indent, margin) - margin;
    if (next.starts_with("for ")) {
      print_loop(filling.filled(next), take_body(lines, indent).text, filling);
    } else if (next.starts_with("unroll ")) {
      print_unrolled(filling.filled(next), take_body(lines, indent).text, filling);
    } else if (next.starts_with("if ")) {
      const Body then = take_body(lines, indent);
      print_branch(filling.filled(next), then.text,
                   then.has_else ? take_body(lines, indent).text : "", filling);
    } else if (next.ends_with(')') && next.find("expand ") != std::string_view::npos) {
      print_expansion(next, filling);
    } else if (cut && cut->before.empty() && cut->after.empty()) {
      filling.find(cut->name, true).lines();
    } else {
      line(filling.filled(next));
    }
  }
  indent_ = outer_indent;
}

// for %counter from begin to end by step {
void Writer::print_loop(std::string_view header, std::string_view body, const Filling& filling) {
  take_until(header, "for %");
  const Slot slots[] = {{"counter", std::string(take_until(header, " from "))},
                        {"begin", std::string(take_until(header, " to "))},
                        {"end", std::string(take_until(header, " by "))},
                        {"step", std::string(take_until(header, " {"))},
                        {"body", [&] { print_lines(body, filling); }}};
  print("loop.ll", {slots});
}

// unroll slot from begin to end {
void Writer::print_unrolled(std::string_view header, std::string_view body,
                            const Filling& filling) {
  take_until(header, "unroll ");
  const std::string_view name = take_until(header, " from ");
  const int begin = std::stoi(std::string(take_until(header, " to ")));
  const int end = std::stoi(std::string(header));
  for (int index = begin; index < end; ++index) {
    const Slot slots[] = {{name, index}};
    print_lines(body, {filling.part, {slots}, &filling});
  }
}

// if condition {
void Writer::print_branch(std::string_view header, std::string_view then,
                          std::string_view otherwise, const Filling& filling) {
  take_until(header, "if ");
  const std::string_view condition = take_until(header, " {");
  if (condition == "true") return print_lines(then, filling);
  if (condition == "false") return print_lines(otherwise, filling);
  const Slot slots[] = {{"condition", std::string(condition)},
                        {"label", text("{}.{}", condition.substr(1), branches_++)},
                        {"then", [&] { print_lines(then, filling); }},
                        {"otherwise", [&] { print_lines(otherwise, filling); }}};
  print("branch.ll", {slots});
}

// [result = ]expand part(slot: value, ...)
void Writer::print_expansion(std::string_view call, const Filling& filling) {
  std::vector<Slot> slots;
  std::string_view result = take_until(call, "expand ");
  if (!result.empty()) slots.emplace_back("name", filling.filled(take_until(result, " = ")));
  const std::string part = filling.filled(take_until(call, "("));
  for (call.remove_suffix(1); !call.empty();) {
    const std::string_view slot = take_until(call, ": ");
    slots.emplace_back(slot, filling.filled(take_until(call, ", ")));
  }
  print_part({part, {slots}, &filling});
}

}  // namespace dropjit::jit::cpu
