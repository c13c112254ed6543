#pragma once

// The check of casts, which every device and every CPU level must pass.

#include "reference/drawing.hpp"
#include "reference/placement.hpp"

namespace reference {

/// Casts the samples of `from` to every dtype, and gives the first wrong result, if any.
inline std::string cast_mismatch(const dj::Runtime& runtime, DType from) {
  const Array samples = cast_samples(from);
  Arrays expected;
  for (const DType dtype : number_dtypes) expected.push_back(cast(samples, dtype));
  // A store also rounds. To see that the cast itself rounds, cast its result back to float32.
  for (const DType half : {DType::float16, DType::bfloat16}) {
    expected.push_back(cast(cast(samples, half), DType::float32));
  }
  const dj::Compiled casts = runtime.jit([](const dj::Value& x) {
    dj::Values results;
    for (const DType dtype : number_dtypes) results.push_back(dj::to(x, dtype));
    for (const DType half : {DType::float16, DType::bfloat16}) {
      results.push_back(dj::to(dj::to(x, half), DType::float32));
    }
    return results;
  });
  return mismatch(expected, Placement({samples}).call(casts));
}

}  // namespace reference
