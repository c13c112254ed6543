; Writes the mask of at least %count elements, from the block at %counter on. Each lane runs Philox
; for one block, and makes one byte of its four words.
define internal void @draw.x${lanes}(ptr %bits, i64 %count, i64 %seed, i64 %counter, i64 %threshold) noinline nounwind {
entry:
  %seed.one = insertelement ${i64} poison, i64 %seed, i64 0
  %seeds = shufflevector ${i64} %seed.one, ${i64} poison, ${i32} zeroinitializer
  %counter.one = insertelement ${i64} poison, i64 %counter, i64 0
  %counter.all = shufflevector ${i64} %counter.one, ${i64} poison, ${i32} zeroinitializer
  %first_counters = add ${i64} %counter.all, ${lane_numbers}
  %limit = trunc i64 %threshold to i32
  %limit.one = insertelement ${words} poison, i32 %limit, i64 0
  %limits = shufflevector ${words} %limit.one, ${words} poison, ${words} zeroinitializer
  ; A threshold of 2^32 keeps nothing.
  %keeps_any = icmp ult i64 %threshold, 4294967296
  %allowed = sext i1 %keeps_any to i8
  %allowed.one = insertelement ${i8} poison, i8 %allowed, i64 0
  %allowed.all = shufflevector ${i8} %allowed.one, ${i8} poison, ${i32} zeroinitializer
  br label %blocks

blocks:
  %done = phi i64 [ 0, %entry ], [ %next, %blocks ]
  %counters = phi ${i64} [ %first_counters, %entry ], [ %next_counters, %blocks ]
  %block = call ${pair} ${philox}(${i64} %seeds, ${i64} %counters, ${i64} splat (i64 1))
  %front.pairs = extractvalue ${pair} %block, 0
  %back.pairs = extractvalue ${pair} %block, 1
  %front = bitcast ${i64} %front.pairs to ${words}
  %back = bitcast ${i64} %back.pairs to ${words}
  ; An even element draws a word, and the odd one after it the same word with its halves swapped.
  %front.swapped = call ${words} @llvm.fshl.v${word_count}i32(${words} %front, ${words} %front, ${words} splat (i32 16))
  %back.swapped = call ${words} @llvm.fshl.v${word_count}i32(${words} %back, ${words} %back, ${words} splat (i32 16))
  %keep0 = icmp uge ${words} %front, %limits
  %keep1 = icmp uge ${words} %front.swapped, %limits
  %keep4 = icmp uge ${words} %back, %limits
  %keep5 = icmp uge ${words} %back.swapped, %limits
  %bit0 = select ${flags} %keep0, ${words} splat (i32 1), ${words} zeroinitializer
  %bit1 = select ${flags} %keep1, ${words} splat (i32 2), ${words} zeroinitializer
  %bit4 = select ${flags} %keep4, ${words} splat (i32 16), ${words} zeroinitializer
  %bit5 = select ${flags} %keep5, ${words} splat (i32 32), ${words} zeroinitializer
  %bits01 = or ${words} %bit0, %bit1
  %bits014 = or ${words} %bits01, %bit4
  %halves = or ${words} %bits014, %bit5
  ; The high half of each lane holds bits 2, 3, 6 and 7.
  %low = bitcast ${words} %halves to ${i64}
  %high = lshr ${i64} %low, splat (i64 30)
  %joined = or ${i64} %low, %high
  %bytes = trunc ${i64} %joined to ${i8}
  %mask = and ${i8} %bytes, %allowed.all
  %address = getelementptr i8, ptr %bits, i64 %done
  store ${i8} %mask, ptr %address, align 1
  %next_counters = add ${i64} %counters, splat (i64 ${lanes})
  %next = add i64 %done, ${lanes}
  %drawn = shl i64 %next, 3
  %more = icmp slt i64 %drawn, %count
  br i1 %more, label %blocks, label %end

end:
  ret void
}
