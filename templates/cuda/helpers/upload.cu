struct Upload {
  u64 words[max_threads];
};

// Copies keys from the host, passed as a kernel parameter. The host then waits for nothing, and a
// captured graph keeps its own copy of the keys.
extern "C" __global__ void dropjit_upload(u64* destination, const Upload keys) {
  destination[threadIdx.x] = keys.words[threadIdx.x];
}
