; Writes %blocks blocks of %domain, from the one at %counter on, as four words each.
define internal void @draw_words.x${lanes}(ptr %drawn, i64 %blocks, i64 %seed, i64 %counter, i64 %domain) noinline nounwind {
  expand philox.ll#schedule()
  %domains = expand vectors.ll#splat(type: i64, scalar: %domain)
  for %done from 0 to %blocks by ${lanes} {
    ; The blocks are assigned to lanes so that the shuffle below moves no word across a 128-bit
    ; boundary.
    expand philox.ll#next_blocks(domains: %domains, numbers: ${dealt_numbers})
    %front = extractvalue ${pair} %block, 0
    %back = extractvalue ${pair} %block, 1
    %in_order = shufflevector ${i64} %front, ${i64} %back, ${gathered}
    %address = getelementptr [4 x i32], ptr %drawn, i64 %done
    store <${word_count} x i64> %in_order, ptr %address, align 16
  }
  ret void
}
