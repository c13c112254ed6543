#pragma once

// The mask stream, and the probability that it is drawn with.

#include <dropjit/value.hpp>

#include <optional>
#include <string_view>

namespace dropjit::rules {

/// Throws `TypeError` unless `key` is a key or an array of them, and not a saved one.
void require_key(std::string_view operation, const Value& key);

/// The same, and throws `ValueError` if it is an array.
void check_one_key(std::string_view operation, const Value& key);

/// The probability of dropping, checked and in float64. It is never part of a kernel's text.
struct Probability {
  Value value;
  std::optional<double> known;  ///< If it is a constant at trace time.
};

/// Throws if `p` is a bad constant, and has it checked on every call if it is a host scalar.
Probability probability(std::string_view operation, const Value& p);

/// Whether `p` lies in [0, 1], which a tensor is not checked for.
Value is_valid(const Probability& p);

/// `formula(p)`, but 0 at p = 1, where nothing is kept, and NaN for a bad p.
Value unless_all_dropped(const Probability& p, Value (*formula)(const Value& p));

/// The factor on what is kept: `1 / (1 - p)`, unless all is dropped.
Value keep_scale(const Probability& p);

/// The least 32-bit draw that is kept, as an int64. Where `p` is not valid, it keeps all.
Value keep_threshold(const Probability& p);

/// `element_count`, with an error that names the operation and `what` has that shape.
std::int64_t checked_count(std::string_view operation, std::string_view what, const Shape& shape);

/// Where `shape` starts in `global_shape`. Throws unless it lies inside, and calls it `what` then.
Dims window_offset(std::string_view operation, std::string_view what, const Shape& shape,
                   const std::optional<Shape>& global_shape, const std::optional<Dims>& offset);

/// Whether the stream of `key` keeps element `position`.
Value keeps(std::string_view operation, const Value& key, const Value& position,
            const Value& threshold);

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
Value draw_mask(std::string_view operation, const Value& key, const MaskPositions& positions,
                const Probability& p);

}  // namespace dropjit::rules
