; Writes the mask of one run of elements for each lane. All lanes share one key.
;; Not inlined: Philox's rounds would compete with the kernel's own values for registers, and spill.
define internal void @draw_across.x${lanes}(ptr %bits, i64 %blocks, i64 %seed, i64 %offset, ${i64} %starts, i64 %threshold) noinline nounwind {
  expand philox.ll#schedule()
  %offsets = expand vectors.ll#splat(type: i64, scalar: %offset)
  %thresholds = expand vectors.ll#splat(type: i64, scalar: %threshold)
  expand philox.ll#run_in_each_lane(draw_block: philox.ll#block_of_one_key)
}
