; Rounds to bfloat16 in integer arithmetic, since the processors' own conversions flush subnormals.
define internal ${i16} @narrow_bfloat16.x${lanes}(${float} %value) alwaysinline nounwind {
  %bits = bitcast ${float} %value to ${i32}
  %kept = lshr ${i32} %bits, splat (i32 16)
  %odd = and ${i32} %kept, splat (i32 1)
  %nudge = add ${i32} %odd, splat (i32 u0x7fff)
  %rounded = add ${i32} %bits, %nudge
  %number = lshr ${i32} %rounded, splat (i32 16)
  %is_nan = fcmp uno ${float} %value, zeroinitializer
  %wide = select ${i1} %is_nan, ${i32} splat (i32 u0x7fc0), ${i32} %number
  %result = trunc ${i32} %wide to ${i16}
  ret ${i16} %result
}
