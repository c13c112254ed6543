#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace dropjit::jit {

using Slots = std::map<std::string, std::string, std::less<>>;

/// The file `templates/<path>`, which is embedded at build time. A part of an LLVM template has a
/// path of its own, such as "llvm/kernel.ll#groups".
std::string_view template_text(std::string_view path);

/// The template at `path`, with each `${name}` replaced by the text of that slot. If a slot stands
/// alone on its line, every line of its text gets that line's indent, and empty text removes the
/// line.
std::string fill(std::string_view path, const Slots& slots = {});

/// Like `fill`, but takes the template's `text`. Errors call the template `name`.
std::string fill_text(std::string_view name, std::string_view text, const Slots& slots);

/// Removes the first line from `lines`, and returns it without its newline.
std::string_view take_line(std::string_view& lines);

/// A line of a template, cut at its first `${name}`.
struct FirstSlot {
  std::string_view before;
  std::string_view name;
  std::string_view after;
};

std::optional<FirstSlot> first_slot(std::string_view line);

}  // namespace dropjit::jit
