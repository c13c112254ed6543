#pragma once

// Programs over the catalogue, with vmap around them: what they mean, and how they are traced.

#include "reference/catalogue.hpp"

namespace reference {

struct Step {
  const Operation* operation = nullptr;  ///< Null for an argument or a constant.
  std::vector<std::size_t> operands{};   ///< Earlier steps.
  Settings settings{};
  Array example{};  ///< Its value for one member. A constant has no other.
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

/// A program, the vmaps around it from the outermost in, and the arguments of the whole.
struct Case {
  Program program;
  std::vector<Level> levels;
  Arrays arguments;
};

/// The results for one member.
Arrays evaluate(const Program& program, const Arrays& arguments);

/// What vmap means: `member` for each member in turn, with the results stacked.
Arrays loop(std::span<const Level> levels, const Arrays& arguments,
            const std::function<Arrays(const Arrays&)>& member);

/// The results of the whole.
Arrays evaluate(const Case& drawn);

/// The library's counterparts.
dropjit::Function traced(const Program& program);
dropjit::Function vmapped(std::span<const Level> levels, dropjit::Function member);

std::string describe(const Case& drawn);

}  // namespace reference
