#pragma once

// Writes a kernel's text from templates. templates/llvm/README.md gives their notation.

#include <concepts>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace dropjit::jit::cpu {

/// A callback that prints lines at the current end of the text.
using Lines = std::function<void()>;

/// What a `${name}` in a template stands for.
struct Slot {
  Slot(std::string_view slot, std::string value) : name(slot), word(std::move(value)) {}
  Slot(std::string_view slot, std::integral auto number) : Slot(slot, std::to_string(number)) {}
  /// For a slot that stands alone on its line. `print` is called when the template gets there.
  Slot(std::string_view slot, Lines print) : name(slot), lines(std::move(print)) {}

  std::string_view name;
  std::string word;
  Lines lines;
};

/// If several lists have a slot of the same name, the first list wins.
using SlotLists = std::initializer_list<std::span<const Slot>>;

/// Builds a kernel's text: it fills templates, and turns their loops and branches into LLVM IR.
class Writer {
 public:
  /// Prints `templates/llvm/<part>`, such as "passes.ll#strips", indented like the slot it is in.
  void print(std::string_view part, SlotLists slots);
  /// The same for a template that is given as text.
  void print_text(std::string_view lines, SlotLists slots);
  /// Prints one line at the current indent.
  void line(std::string_view line);
  /// Adds whole lines as they are.
  void append(std::string_view lines) { text_ += lines; }

  std::string finish() { return std::move(text_); }

 private:
  struct Filling;

  void print_part(const Filling& filling);
  void print_lines(std::string_view lines, const Filling& filling);
  void print_expansion(std::string_view call, const Filling& filling);
  void print_loop(std::string_view header, std::string_view body, const Filling& filling);
  void print_unrolled(std::string_view header, std::string_view body, const Filling& filling);
  void print_branch(std::string_view header, std::string_view then, std::string_view otherwise,
                    const Filling& filling);

  std::string text_;
  std::size_t indent_ = 0;
  std::size_t branches_ = 0;  ///< Numbers the labels, so that branches can share a condition.
};

}  // namespace dropjit::jit::cpu
