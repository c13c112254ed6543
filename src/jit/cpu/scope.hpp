#pragma once

#include <set>
#include <string>
#include <vector>

#include "jit/cpu/helpers.hpp"
#include "jit/cpu/types.hpp"
#include "jit/cpu/writer.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {

/// Where a vector stands in its row.
struct Cursor {
  std::string column{};  ///< The scalar that holds the column of its first lane.
  std::string active{};  ///< The lanes that lie inside the tile. Empty if all do.
};

/// A place in the text, such as the body of a loop. It knows the name that each of the kernel's
/// values has there, and whether the value is a scalar or a vector. All scopes print to one
/// `Writer`.
class Scope {
 public:
  /// The body of a function, in which every value is `lanes` wide.
  Scope(const Kernel& kernel, Writer& writer, Helpers& helpers, int lanes = 1);

  /// A scope inside this one, in which the values that change along a row are `lanes` wide. They
  /// have `tag` in their names, because a kernel may compute one value in several scopes.
  Scope of_columns(int lanes, const std::string& tag, const Cursor& cursor = {}) const;
  /// Like `of_columns`, for the values that change from row to row. The caller must print a
  /// definition of the new scope's `row()`.
  Scope of_rows(int lanes, const std::string& tag) const;

  const Kernel& kernel() const { return kernel_; }
  Helpers& helpers() const { return helpers_; }
  int lanes() const { return place_.lanes; }
  const std::string& tag() const { return place_.tag; }
  const std::string& row_tag() const { return place_.row_tag; }
  std::string row() const { return "%row" + place_.row_tag; }
  const Cursor& cursor() const { return place_.cursor; }

  /// Prints a template. It can use `slots`, `more`, and the slots that describe this scope.
  void print(std::string_view part, std::initializer_list<Slot> slots = {},
             std::span<const Slot> more = {}) const {
    writer_.print(part, {slots, more, slots_});
  }
  /// Prints one instruction.
  template <class... T>
  void define(const std::string& result, Pattern<T...> pattern, const T&... values) const {
    writer_.line(result + " = " + text<T...>(pattern, values...));
  }

  /// The register that holds `ref`, or its literal. A value from an outer scope is a scalar.
  std::string name(Ref ref) const;
  /// `ref` at this scope's width. The first use of a scalar from an outer scope prints its splat.
  std::string value(Ref ref);
  /// `value(ref)` with its type in front, such as "<8 x float> %add.17".
  std::string typed(Ref ref);

 private:
  struct Place {
    int lanes = 1;
    Rate lowest_rate = Rate::launch;  ///< Values of this rate and above are `lanes` wide.
    std::string tag{};
    std::string row_tag{};
    Cursor cursor{};
  };

  Scope(const Kernel& kernel, Writer& writer, Helpers& helpers, Place place);

  const Kernel& kernel_;
  Writer& writer_;
  Helpers& helpers_;
  Place place_;
  std::vector<Slot> slots_;
  std::set<Ref> splats_;
};

/// The name of something that belongs to `ref` in every scope, such as "%exp.12.held_rows".
std::string name_for(const Kernel& kernel, Ref ref, std::string_view suffix);

}  // namespace dropjit::jit::cpu
