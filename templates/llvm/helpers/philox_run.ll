; Philox4x32-10 with one key for all lanes. %keys holds the two key words of each round.
define internal ${pair} @philox_run.x${lanes}(ptr %keys, ${i64} %counter, ${i64} %domain) alwaysinline nounwind {
entry:
  ; Half of the first round is the same in every lane, and is computed once.
  %counter.high = lshr ${i64} %counter, splat (i64 32)
  %first_key0 = expand philox.ll#load_key(round: 0, word: 0)
  %first_key1 = expand philox.ll#load_key(round: 0, word: 1)
  %start = expand philox.ll#round(a: %counter, b: %counter.high, c: %domain, d: zeroinitializer, key0: %first_key0, key1: %first_key1)
  br label %rounds

rounds:
  %done = phi i64 [ 1, %entry ], [ %done.next, %rounds ]
  %a = phi ${i64} [ %start.a, %entry ], [ %next.a, %rounds ]
  %b = phi ${i64} [ %start.b, %entry ], [ %next.b, %rounds ]
  %c = phi ${i64} [ %start.c, %entry ], [ %next.c, %rounds ]
  %d = phi ${i64} [ %start.d, %entry ], [ %next.d, %rounds ]
  %key0 = expand philox.ll#load_key(round: %done, word: 0)
  %key1 = expand philox.ll#load_key(round: %done, word: 1)
  %next = expand philox.ll#round(a: %a, b: %b, c: %c, d: %d, key0: %key0, key1: %key1)
  %done.next = add i64 %done, 1
  %more = icmp ult i64 %done.next, 10
  br i1 %more, label %rounds, label %end

end:
  expand philox.ll#return_block(last: %next)
}
