; Each lane runs Philox for one block of the mask stream, and makes a byte of its four words: a bit
; for each element that is kept.
define internal ${i64} @keep_block.x${lanes}(${i64} %seeds, ${i64} %counters, ${i64} %thresholds) alwaysinline nounwind {
  %limit_words = bitcast ${i64} %thresholds to ${words}
  %limits = shufflevector ${words} %limit_words, ${words} poison, ${low_words}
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
  ; A threshold of 2^32 keeps nothing.
  %keeps_any = icmp ult ${i64} %thresholds, splat (i64 4294967296)
  %allowed = select ${i1} %keeps_any, ${i64} splat (i64 255), ${i64} zeroinitializer
  %bytes = and ${i64} %joined, %allowed
  ret ${i64} %bytes
}
