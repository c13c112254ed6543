#pragma once

// Joint primitives that exist only for the tests. They are written as an operation in src/rules
// would be.

#include "support/device.hpp"

namespace test {

/// `silu(a @ b)` for `a` of `[batch, rows, terms]` and `b` of `[batch, terms, columns]`, in float32
/// or a 16-bit float. The product itself is its residual. It has a kernel for each device.
dj::Value silu_of_product(const dj::Value& a, const dj::Value& b);

/// The same primitive without its kernels, so that it is expanded.
dj::Value expanded_silu_of_product(const dj::Value& a, const dj::Value& b);

/// The same function in ordinary operations, so it needs no rules of its own.
dj::Value plain_silu_of_product(const dj::Value& a, const dj::Value& b);

/// Takes a list of keys, and returns three int64 arrays: each key's seed plus 1, its offset plus 1,
/// and the first eight bits of its mask at p = 0.5.
dj::Values words_of_keys(const dj::Value& keys);

}  // namespace test
