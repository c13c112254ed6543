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

/// That file with each `${name}` replaced by its slot. A slot that stands alone on its line has all
/// its lines indented alike, and takes the line away with it if it is empty.
std::string fill(std::string_view path, const Slots& slots = {});

/// The same for a template's `text`, which `name` stands for in an error.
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
