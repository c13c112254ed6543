// Sums the terms of consecutive trips pairwise, in the way that a binary counter carries. After the
// last trip, `terms` is the whole sum. Each level is a separate variable, so it can stay in
// registers.
template <class Terms, u32 levels>
struct Pending {
  Terms waiting;
  Pending<Terms, levels - 1> higher;

  __device__ __forceinline__ void carry(u32 trip, bool is_last, Terms& terms) {
    if (trip % 2 == 1) terms = waiting + terms;
    if (trip % 2 == 1 || is_last) {
      higher.carry(trip / 2, is_last, terms);
    } else {
      waiting = terms;
    }
  }
};

// The end of the recursion. In shared memory, its 16 bytes are padding that puts the sums of
// neighbouring threads in different banks.
template <class Terms>
struct alignas(16) Pending<Terms, 0> {
  __device__ __forceinline__ void carry(u32, bool, Terms&) {}
};
