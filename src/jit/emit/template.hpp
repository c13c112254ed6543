#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace dropjit::jit {

using Slots = std::map<std::string, std::string, std::less<>>;

/// The file `templates/<path>`, which is embedded at build time.
std::string_view template_text(std::string_view path);

/// That file with each `${name}` replaced by its slot. A slot that stands alone on its line has all
/// its lines indented alike, and takes the line away with it if it is empty.
std::string fill(std::string_view path, const Slots& slots = {});

/// The same for a template's `text`, which `name` stands for in an error.
std::string fill_text(std::string_view name, std::string_view text, const Slots& slots);

}  // namespace dropjit::jit
