#pragma once

// Prints the kernel IR's pure instructions as LLVM IR, for one lane or for a vector of them.

#include <functional>
#include <map>
#include <set>
#include <string>

#include "jit/cpu/processor.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {

/// "float" for one lane, "<8 x float>" for eight.
std::string type_name(Scalar type, int lanes = 1);
/// The same as it is spelled in an intrinsic's name: "f32", "v8f32".
std::string type_suffix(Scalar type, int lanes = 1);
/// The vector constant <0, 1, ...>.
std::string counting_vector(Scalar type, int lanes);
/// The vector constant whose lane `i` is `item(i)`.
std::string constant_vector(Scalar type, int lanes, const std::function<int(int)>& item);

/// The functions that a kernel calls, each defined once after it.
class Helpers {
 public:
  explicit Helpers(const Processor& processor) : processor_(processor) {}

  /// The name of the function in templates/llvm/<helper>.ll, for vectors of `lanes`.
  std::string function(std::string_view helper, int lanes);
  std::string definitions() const;

 private:
  std::string define(std::string_view helper, int lanes);

  const Processor& processor_;
  std::map<std::string, std::string> definitions_;
};

/// A loop whose counter is `%<name>`.
std::string loop(const std::string& name, const std::string& begin, const std::string& end,
                 std::int64_t step, const std::string& body);

/// A stretch of a kernel's text, in which each line sees the values of those before it.
class Block {
 public:
  Block(const Kernel& kernel, Helpers& helpers) : kernel_(kernel), helpers_(helpers) {}

  /// A block inside this one, in which values of element rate and above are `lanes` wide. They have
  /// `tag` in their names, since a kernel holds several copies of them.
  Block of_columns(int lanes = 1, std::string tag = {}) const;
  /// The same for values of row rate. The caller defines its `row()`.
  Block of_rows(int lanes, const std::string& tag) const;

  template <class... T>
  void line(Pattern<T...> pattern, const T&... values) {
    text_ += jit::text<T...>(pattern, values...) + "\n";
  }
  void append(const std::string& lines) { text_ += lines; }
  const std::string& text() const { return text_; }
  int lanes() const { return lanes_; }
  const std::string& tag() const { return tag_; }
  std::string row() const { return "%row" + row_tag_; }
  Helpers& helpers() const { return helpers_; }

  /// The register that holds `ref`, or its literal.
  std::string name(Ref ref) const;
  /// `ref` in every lane of this block.
  std::string value(Ref ref);
  /// The same, after its type.
  std::string typed(Ref ref);
  /// Defines `result` as `scalar` in every lane.
  void splat(const std::string& result, Scalar type, const std::string& scalar);

  /// Defines `result` as the sum or the maximum of `a` and `b`, which are `lanes` wide.
  void combine(const std::string& result, Op op, Scalar type, int lanes, const std::string& a,
               const std::string& b);
  /// Defines `result` as whether each lane, counted from `first`, comes before `end`.
  void mask_lanes(const std::string& result, const std::string& first, const std::string& end);

  /// Defines `<counter>.end`, where one step of a loop up to `end` ends.
  void bound(const std::string& counter, std::int64_t step, const std::string& end);
  /// Defines `row()` as the rows from `counter` on. Lanes past `<counter>.end` repeat the last.
  void count_rows(const std::string& counter);

  /// Prints an instruction that touches no memory. A ramp counts from the scalar `column`.
  void compute(Ref ref, const std::string& column = {});

 private:
  void call_helper(Ref ref);

  const Kernel& kernel_;
  Helpers& helpers_;
  Rate own_ = Rate::element;  ///< The lowest rate that has this block's lanes.
  int lanes_ = 1;
  std::string tag_;
  std::string row_tag_;
  std::string text_;
  std::set<Ref> splats_;
};

}  // namespace dropjit::jit::cpu
