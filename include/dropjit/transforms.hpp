#pragma once

/// @file
/// Batching and derivatives: `vmap`, `vjp`, `jvp` and `grad`.

#include <dropjit/function.hpp>

#include <optional>
#include <vector>

namespace dropjit {

/// What `vmap` does with a key that it does not batch. A member is one element of the batch.
enum class Randomness : std::uint8_t {
  error,      ///< Drawing a mask or random numbers from the key is an error.
  same,       ///< Every member gets the key itself, and so the same mask.
  different,  ///< Member `i` gets `fold_in(key, i)`, and so a mask of its own.
};

/// In `BatchDims`, marks an argument or result that has no batch axis, so all members share it.
inline constexpr std::nullopt_t unbatched = std::nullopt;

/// The batch axis of each argument or result: one axis for all, or a list with an entry for each.
class BatchDims {
 public:
  /// The same axis for every argument or result.
  BatchDims(int axis = 0) : all_(axis) {}
  /// An axis, or `unbatched`, for each argument or result.
  BatchDims(std::initializer_list<std::optional<int>> axes) : each_(axes) {}
  /// An axis, or `unbatched`, for each argument or result.
  BatchDims(std::vector<std::optional<int>> axes) : each_(std::move(axes)) {}

  /// The axes as a list. A single axis is repeated `count` times, and a list is returned unchanged.
  std::vector<std::optional<int>> expand(std::size_t count) const {
    return all_ ? std::vector<std::optional<int>>(count, all_) : each_;
  }

 private:
  std::optional<int> all_;
  std::vector<std::optional<int>> each_;
};

/// The batch axes and the randomness of a `vmap`. Negative axes count from the end.
struct VmapOptions {
  BatchDims in_dims{};   ///< The batch axis of each argument. By default 0.
  BatchDims out_dims{};  ///< Where each result gets its batch axis. By default 0.
  Randomness randomness = Randomness::error;  ///< What to do with keys that are not batched.
  /// The number of members. It is required if no argument is batched.
  std::optional<std::int64_t> batch_size{};
};

/// Turns a function for one sample into a function for a batch. The new function applies `function`
/// to each member, or element, of the batch. Its results equal those of a loop, bit for bit.
DROPJIT_API Function vmap(Function function, VmapOptions options = {});

/// What `vjp` returns.
struct Vjp {
  Values outputs;  ///< The function's results.
  /// The backward pass. It takes a cotangent, or gradient, for each floating-point output, and
  /// returns a gradient for each primal. It always uses the forward pass's masks, however often it
  /// is called, and even under a `vmap`.
  Function pullback;
};

/// Reverse-mode differentiation: runs `function` on `primals`, and returns its results and its
/// backward pass. Call it inside a trace. The primals must be floating-point.
DROPJIT_API Vjp vjp(const Function& function, const Values& primals);

/// `vjp` with the primals passed one by one.
template <std::same_as<Value>... Primals>
Vjp vjp(const Function& function, const Primals&... primals) {
  return vjp(function, Values{primals...});
}

/// What `jvp` returns.
struct Jvp {
  Values outputs;   ///< The function's results.
  Values tangents;  ///< The directional derivative of each floating-point output.
};

/// Forward-mode differentiation: runs `function` on `primals`, and returns its results and their
/// derivatives in the direction `tangents`. Call it inside a trace. The primals must be
/// floating-point, and each tangent has its primal's dtype and shape, or is a host scalar.
DROPJIT_API Jvp jvp(const Function& function, const Values& primals, const Values& tangents);

/// Returns a function that computes the gradients of `function`, one for each argument position in
/// `argnums`. Those arguments must be floating-point, and `function` must return one floating-point
/// value of rank 0.
DROPJIT_API Function grad(Function function, std::vector<int> argnums);

/// Returns a function that computes the gradient of `function` with respect to argument `argnum`.
inline Function grad(Function function, int argnum = 0) {
  return grad(std::move(function), std::vector<int>{argnum});
}

/// Calls `function` with the key that `save_key` saved, so that it draws the forward pass's masks
/// again. This does not count as a new draw: a `vmap` around the call neither folds the member's
/// index into the key nor reports a randomness error.
DROPJIT_API Values with_saved_key(const Value& saved, const Function& function);

}  // namespace dropjit
