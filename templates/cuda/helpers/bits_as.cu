// The low bits of `value`, as another type.
template <class To, class From>
__device__ __forceinline__ To bits_as(From value) {
  To result{};
  memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return result;
}
