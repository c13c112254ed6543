; Writes the mask of one run of elements for each lane. Each lane has its own key.
define internal void @draw_group.x${lanes}(ptr %bits, i64 %blocks, ${i64} %seeds, ${i64} %offsets, ${i64} %starts, ${i64} %thresholds) noinline nounwind {
  expand philox.ll#run_in_each_lane(draw_block: philox.ll#block_of_own_key)
}
