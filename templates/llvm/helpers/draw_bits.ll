; Writes the mask of %blocks blocks, from the one at %counter on, as a bit for each element.
define internal void @draw_bits.x${lanes}(ptr %drawn, i64 %blocks, i64 %seed, i64 %counter, i64 %threshold) noinline nounwind {
  expand philox.ll#schedule()
  %thresholds = expand vectors.ll#splat(type: i64, scalar: %threshold)
  for %done from 0 to %blocks by ${lanes} {
    expand philox.ll#next_blocks(domains: splat (i64 1), numbers: ${lane_numbers})
    %kept = expand philox.ll#decide()
    %bytes = trunc ${i64} %kept to ${i8}
    %address = getelementptr i8, ptr %drawn, i64 %done
    store ${i8} %bytes, ptr %address, align 1
  }
  ret void
}
