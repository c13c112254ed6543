; For CPUs that cannot convert float16.
define internal ${float} @widen_float16.x${lanes}(${i16} %half) alwaysinline nounwind {
  %bits = zext ${i16} %half to ${i32}
  %magnitude = and ${i32} %bits, splat (i32 u0x7fff)
  %sign.low = xor ${i32} %bits, %magnitude
  %sign = shl ${i32} %sign.low, splat (i32 16)
  ; Add 112 to a normal number's exponent. Infinity and NaN get an exponent of all ones.
  %shifted = shl ${i32} %magnitude, splat (i32 13)
  %is_finite = icmp ult ${i32} %magnitude, splat (i32 u0x7c00)
  %rebias = select ${i1} %is_finite, ${i32} splat (i32 u0x38000000), ${i32} splat (i32 u0x70000000)
  %normal = add ${i32} %shifted, %rebias
  ; A subnormal number is its magnitude times 2^-24.
  %units = sitofp ${i32} %magnitude to ${float}
  %scaled = fmul ${float} %units, splat (float 0x3E70000000000000)
  %subnormal = bitcast ${float} %scaled to ${i32}
  %is_subnormal = icmp ult ${i32} %magnitude, splat (i32 u0x400)
  %positive = select ${i1} %is_subnormal, ${i32} %subnormal, ${i32} %normal
  %signed = or ${i32} %positive, %sign
  %result = bitcast ${i32} %signed to ${float}
  ret ${float} %result
}
