; Writes the mask of a run in each lane, all with one key.
;; Inlined, its rounds would share the registers with all that the kernel keeps in them, and spill.
define internal void @draw_across.x${lanes}(ptr %bits, i64 %blocks, i64 %seed, i64 %offset, ${i64} %starts, i64 %threshold) noinline nounwind {
  expand philox.ll#schedule()
  %offsets = expand vectors.ll#splat(type: i64, scalar: %offset)
  %thresholds = expand vectors.ll#splat(type: i64, scalar: %threshold)
  expand philox.ll#run_in_each_lane(draw_block: philox.ll#block_of_one_key)
}
