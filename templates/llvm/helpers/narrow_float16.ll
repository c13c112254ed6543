; For CPUs that cannot convert float16.
define internal ${i16} @narrow_float16.x${lanes}(${float} %value) alwaysinline nounwind {
  %bits = bitcast ${float} %value to ${i32}
  %magnitude = and ${i32} %bits, splat (i32 u0x7fffffff)
  %sign.high = xor ${i32} %bits, %magnitude
  %sign = lshr ${i32} %sign.high, splat (i32 16)
  ; A normal result: take 112 from the exponent, and round 13 bits off to nearest even.
  %rebiased = sub ${i32} %magnitude, splat (i32 u0x38000000)
  %kept = lshr ${i32} %magnitude, splat (i32 13)
  %odd = and ${i32} %kept, splat (i32 1)
  %nudge = add ${i32} %odd, splat (i32 u0xfff)
  %rounded = add ${i32} %rebiased, %nudge
  %unbounded = lshr ${i32} %rounded, splat (i32 13)
  %normal = call ${i32} @llvm.umin.v${lanes}i32(${i32} %unbounded, ${i32} splat (i32 u0x7c00))
  ; A subnormal result: the last place of 0.5 is 2^-24, so adding 0.5 rounds to a multiple of 2^-24.
  %positive = bitcast ${i32} %magnitude to ${float}
  %aligned = fadd ${float} %positive, splat (float 0x3FE0000000000000)
  %aligned.bits = bitcast ${float} %aligned to ${i32}
  %subnormal = sub ${i32} %aligned.bits, splat (i32 u0x3f000000)
  %is_subnormal = icmp ult ${i32} %magnitude, splat (i32 u0x38800000)
  %number = select ${i1} %is_subnormal, ${i32} %subnormal, ${i32} %normal
  %is_nan = fcmp uno ${float} %value, zeroinitializer
  %unsigned = select ${i1} %is_nan, ${i32} splat (i32 u0x7e00), ${i32} %number
  %signed = or ${i32} %unsigned, %sign
  %result = trunc ${i32} %signed to ${i16}
  ret ${i16} %result
}
