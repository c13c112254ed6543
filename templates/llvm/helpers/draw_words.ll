; Writes at least %count words of %domain, from the block at %counter on: a block to a lane.
define internal void @draw_words.x${lanes}(ptr %words, i64 %count, i64 %seed, i64 %counter, i64 %domain) noinline nounwind {
entry:
  %seed.one = insertelement ${i64} poison, i64 %seed, i64 0
  %seeds = shufflevector ${i64} %seed.one, ${i64} poison, ${i32} zeroinitializer
  %domain.one = insertelement ${i64} poison, i64 %domain, i64 0
  %domains = shufflevector ${i64} %domain.one, ${i64} poison, ${i32} zeroinitializer
  %counter.one = insertelement ${i64} poison, i64 %counter, i64 0
  %counter.all = shufflevector ${i64} %counter.one, ${i64} poison, ${i32} zeroinitializer
  %first_counters = add ${i64} %counter.all, ${lane_numbers}
  br label %blocks

blocks:
  %done = phi i64 [ 0, %entry ], [ %next, %blocks ]
  %counters = phi ${i64} [ %first_counters, %entry ], [ %next_counters, %blocks ]
  %block = call ${pair} ${philox}(${i64} %seeds, ${i64} %counters, ${i64} %domains)
  %front = extractvalue ${pair} %block, 0
  %back = extractvalue ${pair} %block, 1
  %in_order = shufflevector ${i64} %front, ${i64} %back, ${interleaved}
  %address = getelementptr [4 x i32], ptr %words, i64 %done
  store ${blocks} %in_order, ptr %address, align 16
  %next_counters = add ${i64} %counters, splat (i64 ${lanes})
  %next = add i64 %done, ${lanes}
  %drawn = shl i64 %next, 2
  %more = icmp slt i64 %drawn, %count
  br i1 %more, label %blocks, label %end

end:
  ret void
}
