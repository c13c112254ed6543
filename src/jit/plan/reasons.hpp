#pragma once

// Why the planner did not fuse something, in the words that `explain` shows.

#include <string_view>

namespace dropjit::jit {

/// A literal that can follow "because". Empty if there is nothing to explain.
using Reason = std::string_view;

namespace because {

// Why a value is stored.
inline constexpr Reason fusion_is_off = "fusion is turned off";
inline constexpr Reason not_last_axis = "it is reduced along an axis other than the last";
inline constexpr Reason several_axes =
    "it is reduced along several axes, which takes several steps";
inline constexpr Reason row_too_long = "its rows are too long for one thread to reduce";
inline constexpr Reason reduced_in_blocks =
    "no pointwise work uses this reduction, so it is split into blocks";
inline constexpr Reason rows_differ =
    "it needs a row reduction along one axis, and its user's rows lie along another";
inline constexpr Reason too_many_row_reductions =
    "its user would have too many reductions for one kernel";
inline constexpr Reason merges_axes =
    "a reshape merges its axes, which cannot be indexed with strides";
inline constexpr Reason needed_whole = "a reduction or pack_mask needs its parts side by side";
inline constexpr Reason parts_have_rows = "each of its parts needs its own row reduction";
inline constexpr Reason many_parts = "it has too many parts to repeat its users' work for each";
inline constexpr Reason splits_parts = "a reshape splits its axis in a way that mixes its parts";
inline constexpr Reason costly_and_repeated = "it is slow to compute, and a broadcast repeats it";
inline constexpr Reason packs_bits = "packed bits exist only in memory";
inline constexpr Reason too_large = "the kernel would be too large, or would repeat too much work";
inline constexpr Reason needed_much_later = "recomputing it would repeat the work of many kernels";
inline constexpr Reason overwritten =
    "an output overwrites it, and not all of this call can work in place";
inline constexpr Reason custom_operand = "a custom kernel reads its operands from memory";
inline constexpr Reason custom_result = "a custom kernel leaves its results in memory";

// Why values that are ready together do not share a kernel.
inline constexpr Reason shapes_differ = "they run over different shapes";
inline constexpr Reason axes_differ = "they reduce or pack along different axes";
inline constexpr Reason too_large_together = "together they would be too large";
inline constexpr Reason too_many_reductions = "together they would have too many reductions";

}  // namespace because
}  // namespace dropjit::jit
