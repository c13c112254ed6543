; Philox4x32-10, with a key in each lane.
; The rounds stay a loop. Unrolled they run no faster, and double a kernel's time to compile.
define internal ${pair} @philox.x${lanes}(${i64} %seed, ${i64} %counter, ${i64} %domain) alwaysinline nounwind {
entry:
  %seed.high = lshr ${i64} %seed, splat (i64 32)
  %counter.high = lshr ${i64} %counter, splat (i64 32)
  br label %round

round:
  %done = phi i32 [ 0, %entry ], [ %done.next, %round ]
  %a = phi ${i64} [ %counter, %entry ], [ %next.a, %round ]
  %b = phi ${i64} [ %counter.high, %entry ], [ %next.b, %round ]
  %c = phi ${i64} [ %domain, %entry ], [ %next.c, %round ]
  %d = phi ${i64} [ zeroinitializer, %entry ], [ %next.d, %round ]
  %key0 = phi ${i64} [ %seed, %entry ], [ %key0.next, %round ]
  %key1 = phi ${i64} [ %seed.high, %entry ], [ %key1.next, %round ]
  %next = expand philox.ll#round(a: %a, b: %b, c: %c, d: %d, key0: %key0, key1: %key1)
  %key0.next = add ${i64} %key0, splat (i64 u0x9e3779b9)
  %key1.next = add ${i64} %key1, splat (i64 u0xbb67ae85)
  %done.next = add i32 %done, 1
  %more = icmp ult i32 %done.next, 10
  br i1 %more, label %round, label %end

end:
  expand philox.ll#return_block(last: %next)
}
