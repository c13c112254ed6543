#pragma once

// Joint primitives that the library does not have, made as an operation in src/rules would be.

#include "support/device.hpp"

namespace test {

/// `silu(a @ b)` for `a` of `[batch, rows, terms]` and `b` of `[batch, terms, columns]`, in float32
/// or a 16-bit float. The product itself is its residual. It has a kernel for each device.
dj::Value silu_of_product(const dj::Value& a, const dj::Value& b);

/// The same primitive without its kernels, so that it is expanded.
dj::Value expanded_silu_of_product(const dj::Value& a, const dj::Value& b);

/// The same in ordinary operations, which need no rules.
dj::Value plain_silu_of_product(const dj::Value& a, const dj::Value& b);

/// For a list of keys, as int64: each seed plus 1, each offset plus 1, and the first eight bits of
/// each mask for a p of 0.5.
dj::Values words_of_keys(const dj::Value& keys);

}  // namespace test
