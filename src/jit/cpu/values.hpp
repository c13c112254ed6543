#pragma once

// Prints the kernel IR's pure instructions as LLVM IR, for one lane or for a vector of them.

#include <map>
#include <set>
#include <string>

#include "jit/cpu/target.hpp"
#include "jit/text.hpp"

namespace dropjit::jit::cpu {

/// "float" for one lane, "<8 x float>" for eight.
std::string type_name(Scalar type, int lanes = 1);
/// The same as it is spelled in an intrinsic's name: "f32", "v8f32".
std::string type_suffix(Scalar type, int lanes = 1);
/// The vector constant <first, first + 1, ...>.
std::string counting_vector(Scalar type, int lanes, int first = 0);

/// The functions that a kernel calls, each defined once after it.
class Helpers {
 public:
  explicit Helpers(const Target& target) : target_(target) {}

  /// The name of the helper for `op` on vectors of `lanes`.
  std::string function(Op op, int lanes);
  std::string definitions() const;

 private:
  std::string define(Op op, int lanes);

  const Target& target_;
  std::map<std::string, std::string> definitions_;
};

/// The text of one slot of the skeleton.
class Block {
 public:
  /// Values of element rate and above are `lanes` wide here, and have `tag` in their names, since
  /// the skeleton holds several copies of them.
  Block(const Kernel& kernel, Helpers& helpers, int lanes = 1, std::string tag = {})
      : kernel_(kernel), helpers_(helpers), lanes_(lanes), tag_(std::move(tag)) {}

  template <class... T>
  void line(Pattern<T...> pattern, const T&... values) {
    text_ += jit::text<T...>(pattern, values...) + "\n";
  }
  const std::string& text() const { return text_; }
  int lanes() const { return lanes_; }
  const std::string& tag() const { return tag_; }

  /// The register that holds `ref`, or its literal.
  std::string name(Ref ref) const;
  /// `ref` in every lane of this block.
  std::string value(Ref ref);
  /// The same, after its type.
  std::string typed(Ref ref);
  /// Defines `result` as `scalar` in every lane.
  void splat(const std::string& result, Scalar type, const std::string& scalar);

  /// Prints an instruction that touches no memory. A ramp counts from the scalar `column`.
  void compute(Ref ref, const std::string& column = {});

 private:
  void call_helper(Ref ref);

  const Kernel& kernel_;
  Helpers& helpers_;
  int lanes_;
  std::string tag_;
  std::string text_;
  std::set<Ref> splats_;
};

}  // namespace dropjit::jit::cpu
