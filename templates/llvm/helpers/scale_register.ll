define internal ${float} @scale_register.x${lanes}(${float} %value, ${float} %exponent) alwaysinline nounwind {
  ;; The last two arguments select all lanes, and the current rounding mode.
  %result = call ${float} @llvm.x86.avx512.mask.scalef.ps.512(${float} %value, ${float} %exponent, ${float} poison, i16 -1, i32 4)
  ret ${float} %result
}
