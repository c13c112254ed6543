; For CPUs on which LLVM converts by way of float64, and so would round twice.
define internal ${float} @int64_to_float.x${lanes}(${i64} %value) alwaysinline nounwind {
  ; Past 2^53, replace the low 11 bits by one bit above them that says whether any was set. The
  ; result is exact in float64, and rounds to the same float32.
  %low = and ${i64} %value, splat (i64 u0x7ff)
  %carried = add ${i64} %low, splat (i64 u0x7ff)
  %marked = or ${i64} %value, %carried
  %shortened = and ${i64} %marked, splat (i64 -2048)
  %from_zero = add ${i64} %value, splat (i64 u0x20000000000000)
  %is_exact = icmp ule ${i64} %from_zero, splat (i64 u0x40000000000000)
  %exact = select ${i1} %is_exact, ${i64} %value, ${i64} %shortened
  %result = sitofp ${i64} %exact to ${float}
  ret ${float} %result
}
