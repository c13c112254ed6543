; Writes the mask of at least %count elements, from the block at %counter on: a block to a lane.
define internal void @draw_strip.x${lanes}(ptr %bits, i64 %count, i64 %seed, i64 %counter, i64 %threshold) noinline nounwind {
entry:
  %seed.one = insertelement ${i64} poison, i64 %seed, i64 0
  %seeds = shufflevector ${i64} %seed.one, ${i64} poison, ${i32} zeroinitializer
  %threshold.one = insertelement ${i64} poison, i64 %threshold, i64 0
  %thresholds = shufflevector ${i64} %threshold.one, ${i64} poison, ${i32} zeroinitializer
  %counter.one = insertelement ${i64} poison, i64 %counter, i64 0
  %counter.all = shufflevector ${i64} %counter.one, ${i64} poison, ${i32} zeroinitializer
  %first_counters = add ${i64} %counter.all, ${lane_numbers}
  br label %blocks

blocks:
  %done = phi i64 [ 0, %entry ], [ %next, %blocks ]
  %counters = phi ${i64} [ %first_counters, %entry ], [ %next_counters, %blocks ]
  %kept = call ${i64} ${keep_block}(${i64} %seeds, ${i64} %counters, ${i64} %thresholds)
  %bytes = trunc ${i64} %kept to ${i8}
  %address = getelementptr i8, ptr %bits, i64 %done
  store ${i8} %bytes, ptr %address, align 1
  %next_counters = add ${i64} %counters, splat (i64 ${lanes})
  %next = add i64 %done, ${lanes}
  %drawn = shl i64 %next, 3
  %more = icmp slt i64 %drawn, %count
  br i1 %more, label %blocks, label %end

end:
  ret void
}
