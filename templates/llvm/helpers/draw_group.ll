; Writes the mask of %blocks blocks from element %starts on: a row to a lane. %bits is an array of
; vectors, each of which holds 64 columns.
define internal void @draw_group.x${lanes}(ptr %bits, i64 %blocks, ${i64} %seeds, ${i64} %offsets, ${i64} %starts, ${i64} %thresholds) alwaysinline nounwind {
entry:
  %skipped = lshr ${i64} %starts, splat (i64 3)
  %first_counters = add ${i64} %offsets, %skipped
  br label %draw

draw:
  %block = phi i64 [ 0, %entry ], [ %next, %draw ]
  %counters = phi ${i64} [ %first_counters, %entry ], [ %next_counters, %draw ]
  %earlier = phi ${i64} [ zeroinitializer, %entry ], [ %latest, %draw ]
  %kept = call ${i64} ${keep_block}(${i64} %seeds, ${i64} %counters, ${i64} %thresholds)
  ; Bytes enter at the top. A word that is not full yet is moved down as it is stored.
  %latest = call ${i64} @llvm.fshr.v${lanes}i64(${i64} %kept, ${i64} %earlier, ${i64} splat (i64 8))
  %filled = and i64 %block, 7
  %missing = xor i64 %filled, 7
  %gap = shl i64 %missing, 3
  %gap.one = insertelement ${i64} poison, i64 %gap, i64 0
  %gaps = shufflevector ${i64} %gap.one, ${i64} poison, ${i32} zeroinitializer
  %word = lshr ${i64} %latest, %gaps
  %index = lshr i64 %block, 3
  %address = getelementptr ${i64}, ptr %bits, i64 %index
  store ${i64} %word, ptr %address, align 16
  %next_counters = add ${i64} %counters, splat (i64 1)
  %next = add i64 %block, 1
  %more = icmp slt i64 %next, %blocks
  br i1 %more, label %draw, label %end

end:
  ret void
}
