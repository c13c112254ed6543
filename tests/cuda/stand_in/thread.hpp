#pragma once

// The types shared by a kernel that is compiled with shim.cuh and the code that runs it. Every
// kernel is compiled with this header, so it includes nothing.

namespace stand_in {

struct Extent {
  unsigned x = 1, y = 1, z = 1;
};

/// The emulated GPU thread that is running, and the callbacks by which it cooperates with others.
struct Thread {
  Extent index, block_index, block;
  unsigned char* shared = nullptr;  ///< Its block's dynamic shared memory.
  void (*barrier)() = nullptr;
  unsigned lane = 0;
  unsigned long long (*shuffle)(unsigned mask, unsigned long long bits, unsigned source) = nullptr;
  /// PTX's `ldmatrix`, `mma` and `cp.async`, as templates/cuda/helpers/tensor_cores.cu uses them.
  void (*load_matrices)(bool transposed, unsigned* to, const void* row) = nullptr;
  void (*multiply_add)(bool is_bfloat16, float* sums, const unsigned* a,
                       const unsigned* b) = nullptr;
  void (*copy_async)(void* to, const void* from, bool present) = nullptr;
  void (*wait_for_copies)() = nullptr;
  /// Reports a vector access. Returns false if it is misaligned, and the kernel must then skip it.
  bool (*access)(const void* address, unsigned bytes) = nullptr;
};

struct Parameter {
  unsigned size = 0;
  unsigned pointee_size = 0;  ///< 0 unless it is a pointer.
};

/// What the shim exports for each `__global__` function.
struct Entry {
  unsigned launch_bound = 0;  ///< The most threads in a block.
  unsigned parameter_count = 0;
  const Parameter* parameters = nullptr;
  void (*run)(Thread* thread, void* const* arguments) = nullptr;
};

}  // namespace stand_in
