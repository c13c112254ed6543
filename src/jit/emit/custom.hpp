#pragma once

// A custom kernel is for an operation that does not fit [batch..., rows, columns]. The operation
// writes the code for one tile itself, in the target's language, and chooses the geometry. The
// printer wraps that code in a *frame*, which gives it the same entry point as a fused kernel, so
// later stages treat both kinds alike.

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
  /// Strides may be 0 or negative. Keys have an extra stride: the distance between their two words.
  Strides strides{};
};

/// The layout that the planner has chosen by the time it asks a primitive for its custom kernel.
struct CustomLayout {
  std::vector<Placement> operands{};
  /// An entry is empty if nothing needs that result. The kernel then gets a null address for it.
  std::vector<std::optional<Placement>> results{};
  /// Whether many shapes will share the text, which should then depend on no extent or stride.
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
  int lanes;  ///< On a CPU, the vector width of its operands and result. 1 means scalars.
  std::vector<Scalar> operands;
  Kernel body;  ///< Only `body.instructions` is used.
  Ref result = 0;
};

/// An extent or a stride. It is compiled in, unless the kernel is generic.
struct CustomNumber {
  std::string name;
  std::int64_t value = 0;
};

/// A function that the back end supplies, from templates/llvm/helpers or templates/cuda/helpers. An
/// example is `keep_block`, which draws eight elements of the mask stream.
struct CustomHelper {
  std::string name;
  int lanes = 1;  ///< On a CPU, the skeleton calls it as `@<name>.x<lanes>`.
};

struct CustomKernel {
  /// A template that defines the function `run_tile(tile, scratch, ${parameters})`. The parameters
  /// are the buffers and then the numbers, under their names. The frames that call it are
  /// templates/llvm/custom.ll and templates/cuda/custom.cu.
  std::string_view skeleton;
  /// The text for the other slots of the skeleton and of its parts. Text that consists of whole
  /// lines ends with a newline.
  Slots slots{};
  std::vector<std::string> buffers{};  ///< A name for each operand, and then for each result.
  std::vector<CustomNumber> numbers{};
  std::vector<ScalarFunction> functions{};
  std::vector<CustomHelper> helpers{};
  Geometry geometry{};  ///< A CUDA block takes one tile, so `threads[2]` must be 1.
};

/// A custom kernel as a printer gets it. Its launch words are the buffers' addresses, followed by
/// the numbers if it is generic.
struct FramedKernel {
  std::vector<std::string> comment;  ///< Lines that say what the kernel is.
  CustomKernel kernel;
  std::vector<Scalar> elements;  ///< The element type of each buffer.
  std::size_t operands = 0;      ///< How many buffers are operands, which are only read.
  bool generic = false;
};

}  // namespace dropjit::jit
