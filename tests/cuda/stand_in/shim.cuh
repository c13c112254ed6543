#pragma once

// As much of CUDA C++ as dropjit's kernels use, for the host's compiler. It includes no library
// header, since every kernel of every test is compiled with it.

#include "thread.hpp"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static  // One block runs at a time.

#define memcpy __builtin_memcpy
#define __fmaf_rn __builtin_fmaf
#define __fma_rn __builtin_fma
#define __fsqrt_rn __builtin_sqrtf
#define __dsqrt_rn __builtin_sqrt

namespace stand_in {

static Thread* running;

/// A copy from or to a vector is one access, which a GPU allows only at a multiple of its size.
template <class Vector>
void move_vector(void* to, const void* from, const void* in_memory) {
  if (running->access(in_memory, sizeof(Vector))) memcpy(to, from, sizeof(Vector));
}

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

template <class T>
constexpr unsigned pointee_size = 0;
template <class T>
constexpr unsigned pointee_size<T*> = sizeof(T);

template <auto Kernel>
struct Exported;

template <class... Parameters, void (*Kernel)(Parameters...)>
struct Exported<Kernel> {
  Exported(Parameters... arguments) { Kernel(arguments...); }

  static void run(Thread* thread, void* const* arguments) {
    running = thread;
    Exported{*static_cast<Parameters*>(*arguments++)...};  // Braces evaluate from left to right.
  }

  static constexpr Parameter parameters[] = {{sizeof(Parameters), pointee_size<Parameters>}...};
  static constexpr Entry entry(unsigned bound) {
    return {bound, sizeof...(Parameters), parameters, run};
  }
};

}  // namespace stand_in

#define STAND_IN_EXPORT(kernel, bound)                                                     \
  extern "C" __attribute__((visibility("default"))) const stand_in::Entry kernel##_entry = \
      stand_in::Exported<kernel>::entry(bound);

#define threadIdx (stand_in::running->index)
#define blockIdx (stand_in::running->block_index)
#define blockDim (stand_in::running->block)

#define STAND_IN_VECTOR(Name, ...)                                                       \
  struct Name {                                                                          \
    unsigned __VA_ARGS__;                                                                \
    template <class... Words>                                                            \
    Name(unsigned first, Words... rest) {                                                \
      const unsigned words[] = {first, rest...};                                         \
      memcpy(&x, words, sizeof(Name));                                                   \
    }                                                                                    \
    Name(const Name& from) { stand_in::move_vector<Name>(&x, &from.x, &from); }          \
    void operator=(const Name& from) { stand_in::move_vector<Name>(&x, &from.x, this); } \
  };
STAND_IN_VECTOR(uint2, x, y)
STAND_IN_VECTOR(uint4, x, y, z, w)

inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }

inline void __syncthreads() { stand_in::running->barrier(); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = stand_in::running->shuffle_xor(mask, bits, distance);
  memcpy(&value, &bits, sizeof value);
  return value;
}

// The two helpers that are inline PTX on every GPU.

inline float widen_float16(unsigned short bits) { return __builtin_bit_cast(stand_in::Half, bits); }

inline unsigned short narrow_float16(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<stand_in::Half>(value));
}
