struct Upload {
  u64 words[max_threads];
};

// Brings keys from the host as a parameter: that waits for nothing, and a graph keeps its own copy.
extern "C" __global__ void dropjit_upload(u64* destination, const Upload keys) {
  destination[threadIdx.x] = keys.words[threadIdx.x];
}
