#pragma once

#include <dropjit/function.hpp>

#include <optional>
#include <vector>

namespace dropjit {

/// What `vmap` does with a key that is not batched at its level.
enum class Randomness : std::uint8_t {
  error,      ///< Drawing from it is an error.
  same,       ///< Every member gets the key, and so the same mask.
  different,  ///< Member `i` gets `fold_in(key, i)`.
};

/// In `BatchDims`, marks an argument or result that all members share.
inline constexpr std::nullopt_t unbatched = std::nullopt;

/// The batch axis of each argument or result: one axis for all, or a list with an entry for each.
class BatchDims {
 public:
  /// The same axis for all.
  BatchDims(int axis = 0) : all_(axis) {}
  /// An axis, or `unbatched`, for each.
  BatchDims(std::initializer_list<std::optional<int>> axes) : each_(axes) {}
  BatchDims(std::vector<std::optional<int>> axes) : each_(std::move(axes)) {}

  /// The list, with `count` entries if one axis was given for all.
  std::vector<std::optional<int>> expand(std::size_t count) const {
    return all_ ? std::vector<std::optional<int>>(count, all_) : each_;
  }

 private:
  std::optional<int> all_;
  std::vector<std::optional<int>> each_;
};

/// How `vmap` finds the batch and where it puts it. Negative axes count from the end.
struct VmapOptions {
  BatchDims in_dims{};                        ///< The batch axis of each argument.
  BatchDims out_dims{};                       ///< Where each result gets its batch axis.
  Randomness randomness = Randomness::error;  ///< For keys that are not batched.
  std::optional<std::int64_t> batch_size{};   ///< Needed when no argument is batched.
};

/// The function that applies `function` to each member of a batch. It equals a loop, bit for bit.
DROPJIT_API Function vmap(Function function, VmapOptions options = {});

/// What `vjp` returns.
struct Vjp {
  Values outputs;  ///< The function's results.
  /// Takes a cotangent for each floating-point output, and gives a gradient for each primal. It
  /// uses the forward pass's masks, however often it is called and under whatever `vmap`.
  Function pullback;
};

/// Runs `function` on `primals` inside a trace, and gives the means to differentiate it in reverse.
DROPJIT_API Vjp vjp(const Function& function, const Values& primals);

/// The same, with the primals spelled out.
template <std::same_as<Value>... Primals>
Vjp vjp(const Function& function, const Primals&... primals) {
  return vjp(function, Values{primals...});
}

/// What `jvp` returns.
struct Jvp {
  Values outputs;   ///< The function's results.
  Values tangents;  ///< One for each floating-point output.
};

/// Runs `function` on `primals` inside a trace, with its derivative along `tangents`.
DROPJIT_API Jvp jvp(const Function& function, const Values& primals, const Values& tangents);

/// The function that gives the gradient of a scalar `function` by each argument in `argnums`.
DROPJIT_API Function grad(Function function, std::vector<int> argnums);

/// The same, by one argument.
inline Function grad(Function function, int argnum = 0) {
  return grad(std::move(function), std::vector<int>{argnum});
}

/// Calls `function` with the key that `save_key` sealed. It gets the masks that it got from that
/// key before, and that is no new draw: a `vmap` around this call neither folds the key nor
/// objects.
DROPJIT_API Values with_saved_key(const Value& saved, const Function& function);

}  // namespace dropjit
