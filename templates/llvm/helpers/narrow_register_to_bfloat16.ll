; The processor's own conversion flushes subnormals and keeps a NaN's payload. So the rare vector
; with a subnormal or a NaN is rounded in integer arithmetic instead.
define internal ${i16} @narrow_register_to_bfloat16.x${lanes}(${float} %value) alwaysinline nounwind {
entry:
  ;; The mask 0xa1 tests for a signalling NaN, a subnormal or a quiet NaN.
  %is_rare = call ${i1} @llvm.x86.avx512.fpclass.ps.512(${float} %value, i32 u0xa1)
  %rare = bitcast ${i1} %is_rare to i${lanes}
  %has_rare = icmp ne i${lanes} %rare, 0
  br i1 %has_rare, label %exactly, label %quickly, !prof !{!"branch_weights", i32 1, i32 1000}

quickly:
  %converted = call <${lanes} x bfloat> @llvm.x86.avx512bf16.cvtneps2bf16.512(${float} %value)
  %quick = bitcast <${lanes} x bfloat> %converted to ${i16}
  ret ${i16} %quick

exactly:
  %exact = call ${i16} ${narrow_bfloat16}(${float} %value)
  ret ${i16} %exact
}
