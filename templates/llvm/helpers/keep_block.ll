; Each lane runs Philox for one block of the mask stream, and makes a byte of its four words: a bit
; for each element that is kept.
define internal ${i64} @keep_block.x${lanes}(${i64} %seeds, ${i64} %counters, ${i64} %thresholds) alwaysinline nounwind {
  %block = call ${pair} ${philox}(${i64} %seeds, ${i64} %counters, ${i64} splat (i64 1))
  %bytes = expand philox.ll#decide()
  ret ${i64} %bytes
}
