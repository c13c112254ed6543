#pragma once

// Lets the host's compiler build dropjit's kernels, by defining the parts of CUDA C++ that they
// use. It includes no library header, since every kernel of every test is compiled with it.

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

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned long long bytes = low | 1ULL * high << 32;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) result |= (bytes >> (selectors >> 4 * i & 7) * 8 & 255) << 8 * i;
  return result;
}

inline void __syncthreads() { stand_in::running->barrier(); }

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source, unsigned width) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = stand_in::running->shuffle(mask, bits,
                                    stand_in::running->lane / width * width + source % width);
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, stand_in::running->lane ^ distance, 32);
}

// Host versions of the helpers that are inline PTX on a GPU.

constexpr bool has_tensor_cores = STAND_IN_SM_80;

inline float quick_exp2(float x) { return x < -126 ? 0 : __builtin_exp2f(x); }

inline void copy_async(void* to, const void* from, bool present) {
  stand_in::running->copy_async(to, from, present);
}

inline void wait_for_copies() { stand_in::running->wait_for_copies(); }

template <bool transposed>
void load_matrices(unsigned (&to)[4], const void* row) {
  stand_in::running->load_matrices(transposed, to, row);
}

template <bool is_bfloat16>
void multiply_add(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  const unsigned b[] = {b0, b1};
  stand_in::running->multiply_add(is_bfloat16, sums, a, b);
}

inline float widen_float16(unsigned short bits) { return __builtin_bit_cast(stand_in::Half, bits); }

inline unsigned short narrow_float16(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<stand_in::Half>(value));
}
