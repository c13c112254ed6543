define internal ${i16} @narrow_float16.x${lanes}(${float} %value) alwaysinline nounwind {
  ; The fence stops LLVM from merging this with a rounding from float64, which would round only once.
  %single = call ${float} @llvm.arithmetic.fence.v${lanes}f32(${float} %value)
  %half = fptrunc ${float} %single to <${lanes} x half>
  %bits = bitcast <${lanes} x half> %half to ${i16}
  ret ${i16} %bits
}
