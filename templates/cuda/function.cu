__device__ __forceinline__ ${type} ${name}(${parameters}) {
  ${body}
  return ${result};
}

