#pragma once

// Programs made of the catalogue's operations, with vmaps around them. The reference can evaluate
// them, and the library can trace them.

#include "reference/catalogue.hpp"

namespace reference {

struct Step {
  const Operation* operation = nullptr;  ///< Null for an argument or a constant.
  std::vector<std::size_t> operands{};   ///< Indices of earlier steps.
  Settings settings{};
  Array example{};  ///< The step's value for one member. For a constant, this is the constant.
};

/// One vmap.
struct Level {
  std::int64_t size = 1;
  std::vector<std::optional<int>> in_dims{};
  std::vector<std::optional<int>> out_dims{};
  dropjit::Randomness randomness = dropjit::Randomness::error;
};

struct Program {
  std::vector<Step> steps;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
};

/// A program, the vmaps around it from the outermost in, and the arguments of the outermost.
struct Case {
  Program program;
  std::vector<Level> levels;
  Arrays arguments;
};

/// The results for one member.
Arrays evaluate(const Program& program, const Arrays& arguments);

/// The definition of vmap: calls `member` for each member in turn, and stacks the results.
Arrays loop(std::span<const Level> levels, const Arrays& arguments,
            const std::function<Arrays(const Arrays&)>& member);

/// The results of the program under all its vmaps.
Arrays evaluate(const Case& drawn);

/// The library's counterparts of `evaluate` and `loop`.
dropjit::Function traced(const Program& program);
dropjit::Function vmapped(std::span<const Level> levels, dropjit::Function member);

std::string describe(const Case& drawn);

}  // namespace reference
