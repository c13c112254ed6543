#pragma once

// A custom kernel is for an operation that does not fit [batch..., rows, columns]. The operation
// writes the work of one tile itself, in the target's language, and chooses the geometry. The
// printer puts that into the same frame as every kernel has, so nothing later tells them apart.

#include <dropjit/tensor.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/emit/builder.hpp"
#include "jit/emit/geometry.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit {

/// How an operand or a result lies in memory. No result overlaps an operand or another result.
struct Placement {
  DType dtype = DType::float32;  ///< As stored. In the workspace, 16-bit floats stay float32.
  Shape shape{};
  Strides strides{};  ///< They may be 0 or negative. Keys have one more, between their two words.
};

/// What the planner has decided before it asks for a custom kernel.
struct CustomLayout {
  std::vector<Placement> operands{};
  /// Absent if nothing needs that result. The kernel then gets a null address for it.
  std::vector<std::optional<Placement>> results{};
  /// Whether many shapes are to share the text, which should then depend on no extent or stride.
  bool generic = false;
  int lanes = 1;    ///< The elements in one of the target's vectors: 1 on a GPU.
  int threads = 1;  ///< The CPU threads that share the tiles: 1 on a GPU.
};

/// Arithmetic in the kernel IR, such as an `exp` or a rounding, that a skeleton calls by name. It
/// gives the bits that a fused kernel would, on every back end.
struct ScalarFunction {
  /// `formula` gets an expression for each operand.
  ScalarFunction(std::string its_name, int its_lanes, std::vector<Scalar> its_operands,
                 const std::function<Expr(std::span<const Expr>)>& formula);

  std::string name;
  int lanes;  ///< On a CPU, it takes and gives vectors of so many elements, unless that is 1.
  std::vector<Scalar> operands;
  Kernel body;  ///< Only its instructions count.
  Ref result = 0;
};

/// An extent or a stride. It is compiled in, unless the kernel is generic.
struct CustomNumber {
  std::string name;
  std::int64_t value = 0;
};

/// A function of the back end's own, from templates/llvm/helpers or templates/cuda/helpers, such as
/// `keep_block`, which draws eight elements of the mask stream.
struct CustomHelper {
  std::string name;
  int lanes = 1;  ///< On a CPU, the skeleton calls it as `@<name>.x<lanes>`.
};

struct CustomKernel {
  /// A template that defines the function `run_tile(tile, scratch, ${parameters})`. The parameters
  /// are the buffers and then the numbers, under their names. The frames that call it are
  /// templates/llvm/custom.ll and templates/cuda/custom.cu.
  std::string_view skeleton;
  /// For the other slots of the skeleton and its parts. One of whole lines ends with a newline.
  Slots slots{};
  std::vector<std::string> buffers{};  ///< A name for each operand, and then for each result.
  std::vector<CustomNumber> numbers{};
  std::vector<ScalarFunction> functions{};
  std::vector<CustomHelper> helpers{};
  Geometry geometry{};  ///< A CUDA block takes one tile, so its z must be 1.
};

/// A custom kernel as a printer gets it. Its launch words are the buffers' addresses, followed by
/// the numbers if it is generic.
struct FramedKernel {
  std::vector<std::string> comment;  ///< Lines that say what the kernel is.
  CustomKernel kernel;
  std::vector<Scalar> elements;  ///< Of each buffer.
  std::size_t operands = 0;      ///< How many of the buffers are only read.
  bool generic = false;
};

}  // namespace dropjit::jit
