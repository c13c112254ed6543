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
  std::optional<double> known;  ///< Its value, if that is a constant at trace time.
};

/// Checks that `p` lies in [0, 1]: at once if it is a constant, and on every call if it is a host
/// scalar.
Probability probability(std::string_view operation, const Value& p);

/// Whether `p` lies in [0, 1], as a traced value. A tensor `p` is never checked, so it may not.
Value is_valid(const Probability& p);

/// `formula(p)`, but 0 at p = 1, where nothing is kept, and NaN for a bad p.
Value unless_all_dropped(const Probability& p, Value (*formula)(const Value& p));

/// The factor on the kept elements: `1 / (1 - p)`, or 0 at p = 1.
Value keep_scale(const Probability& p);

/// An element is kept if its 32-bit random number is at least this threshold, an int64. Where `p`
/// is not valid, the threshold keeps every element.
Value keep_threshold(const Probability& p);

/// Like `element_count`, but an error names the operation, and calls the shape `what`.
std::int64_t checked_count(std::string_view operation, std::string_view what, const Shape& shape);

/// The offset of a window of `shape` within `global_shape`. Throws unless the window lies inside,
/// and the message calls the window `what`.
Dims window_offset(std::string_view operation, std::string_view what, const Shape& shape,
                   const std::optional<Shape>& global_shape, const std::optional<Dims>& offset);

/// Whether the stream of `key` keeps element `position`.
Value keeps(std::string_view operation, const Value& key, const Value& position,
            const Value& threshold);

/// Which of the stream's elements a mask holds: the one at index `i` is `start + i . strides`.
struct MaskPositions {
  Shape shape;
  Strides strides;
  std::optional<std::int64_t> start{};  ///< Set for a window, and passed at launch.
};

/// A mask that keeps every element, or none.
Value constant_mask(bool keep, const Shape& shape);

/// Whether the stream of `key` keeps each element. Where `p` is not valid, every element is kept.
/// If `p` is a constant 0 or 1, nothing is drawn.
Value draw_mask(std::string_view operation, const Value& key, const MaskPositions& positions,
                const Probability& p);

}  // namespace dropjit::rules
