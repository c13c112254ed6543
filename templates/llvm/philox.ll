; Philox4x32-10. Each 32-bit word is the low half of a 64-bit lane, whose high half means nothing:
; a widening multiply then leaves both halves of its product where the next round wants them.
define internal ${pair} @philox.x${lanes}(${i64} %seed, ${i64} %a0, ${i64} %c0) alwaysinline nounwind {
  %seed_high = lshr ${i64} %seed, splat (i64 32)
  %b0 = lshr ${i64} %a0, splat (i64 32)
  %d0 = bitcast ${i64} zeroinitializer to ${i64}
  ${rounds}
  %w0 = and ${i64} %a10, splat (i64 u0xffffffff)
  %w1 = shl ${i64} %b10, splat (i64 32)
  %w2 = and ${i64} %c10, splat (i64 u0xffffffff)
  %w3 = shl ${i64} %d10, splat (i64 32)
  %first = or ${i64} %w0, %w1
  %second = or ${i64} %w2, %w3
  %half = insertvalue ${pair} poison, ${i64} %first, 0
  %whole = insertvalue ${pair} %half, ${i64} %second, 1
  ret ${pair} %whole
}
