#pragma once

// The mask stream, and the probability that it is drawn with.

#include <dropjit/value.hpp>

#include <optional>
#include <string_view>

namespace dropjit::rules {

/// Throws `TypeError` unless `key` is a key or an array of them, and not a saved one.
void require_key(std::string_view operation, const Value& key);

/// The probability of dropping, checked and in float64. It is never part of a kernel's text.
struct Probability {
  Value value;
  std::optional<double> known;  ///< If it is a constant at trace time.
};

/// Throws if `p` is a bad constant, and has it checked on every call if it is a host scalar.
Probability probability(std::string_view operation, const Value& p);

/// Whether `p` lies in [0, 1], which a tensor is not checked for.
Value is_valid(const Probability& p);

/// Which of the stream's elements a mask holds: the one at index `i` is `start + i . strides`.
struct MaskPositions {
  Shape shape;
  Strides strides;
  std::optional<std::int64_t> start{};  ///< Of a window. It is passed at launch.
};

/// The mask that keeps all, or nothing.
Value constant_mask(bool keep, const Shape& shape);

/// Whether the stream of `key` keeps each element. Where `p` is not valid, it keeps all.
/// A known `p` of 0 or 1 draws nothing.
Value keep_mask(std::string_view operation, const Value& key, const MaskPositions& positions,
                const Probability& p);

}  // namespace dropjit::rules
