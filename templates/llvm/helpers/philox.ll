; Philox4x32-10. Each 32-bit word is the low half of a 64-bit lane, whose high half means nothing:
; a widening multiply then leaves both halves of its product where the next round wants them.
; The rounds stay a loop. Unrolled they run no faster, and double a kernel's time to compile.
define internal ${pair} @philox.x${lanes}(${i64} %seed, ${i64} %counter, ${i64} %domain) alwaysinline nounwind {
entry:
  %seed.high = lshr ${i64} %seed, splat (i64 32)
  %counter.high = lshr ${i64} %counter, splat (i64 32)
  br label %round

round:
  %done = phi i32 [ 0, %entry ], [ %done.next, %round ]
  %a = phi ${i64} [ %counter, %entry ], [ %a.next, %round ]
  %b = phi ${i64} [ %counter.high, %entry ], [ %b.next, %round ]
  %c = phi ${i64} [ %domain, %entry ], [ %c.next, %round ]
  %d = phi ${i64} [ zeroinitializer, %entry ], [ %d.next, %round ]
  %key0 = phi ${i64} [ %seed, %entry ], [ %key0.next, %round ]
  %key1 = phi ${i64} [ %seed.high, %entry ], [ %key1.next, %round ]
  %a.low = and ${i64} %a, splat (i64 u0xffffffff)
  %c.low = and ${i64} %c, splat (i64 u0xffffffff)
  %d.next = mul ${i64} %a.low, splat (i64 u0xd2511f53)
  %b.next = mul ${i64} %c.low, splat (i64 u0xcd9e8d57)
  %b.high = lshr ${i64} %b.next, splat (i64 32)
  %d.high = lshr ${i64} %d.next, splat (i64 32)
  %a.mix = xor ${i64} %b, %key0
  %c.mix = xor ${i64} %d, %key1
  %a.next = xor ${i64} %b.high, %a.mix
  %c.next = xor ${i64} %d.high, %c.mix
  %key0.next = add ${i64} %key0, splat (i64 u0x9e3779b9)
  %key1.next = add ${i64} %key1, splat (i64 u0xbb67ae85)
  %done.next = add i32 %done, 1
  %more = icmp ult i32 %done.next, 10
  br i1 %more, label %round, label %end

end:
  %w0 = and ${i64} %a.next, splat (i64 u0xffffffff)
  %w1 = shl ${i64} %b.next, splat (i64 32)
  %w2 = and ${i64} %c.next, splat (i64 u0xffffffff)
  %w3 = shl ${i64} %d.next, splat (i64 32)
  %first = or ${i64} %w0, %w1
  %second = or ${i64} %w2, %w3
  %half = insertvalue ${pair} poison, ${i64} %first, 0
  %whole = insertvalue ${pair} %half, ${i64} %second, 1
  ret ${pair} %whole
}
