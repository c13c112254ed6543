; Writes %blocks blocks of the mask stream, from the one at %counter on, as the 32-bit number that each
; element draws. A %threshold of 2^32 keeps nothing, and makes them all 0.
define internal void @draw_numbers.x${lanes}(ptr %drawn, i64 %blocks, i64 %seed, i64 %counter, i64 %threshold) alwaysinline nounwind {
  %words = getelementptr [4 x i32], ptr %drawn, i64 %blocks
  %keeps_any = icmp ult i64 %threshold, 4294967296
  if %keeps_any {
    ; Draw the words into the buffer's second half, then spread them over the whole buffer, front
    ; first.
    call void ${draw_words}(ptr %words, i64 %blocks, i64 %seed, i64 %counter, i64 1)
    for %done from 0 to %blocks by ${lanes} {
      %sources = getelementptr [4 x i32], ptr %words, i64 %done
      %targets = getelementptr [8 x i32], ptr %drawn, i64 %done
      ; An even element draws a word, and the odd one after it the same word with its halves swapped.
      unroll i from 0 to ${lanes} {
        %source${i} = getelementptr [4 x i32], ptr %sources, i64 ${i}
        %block${i} = load <2 x i64>, ptr %source${i}, align 16
        %twice${i} = shufflevector <2 x i64> %block${i}, <2 x i64> poison, <4 x i32> <i32 0, i32 1, i32 0, i32 1>
        ;; The freeze stops LLVM from merging the two shuffles. The first is then free, because it
        ;; becomes a broadcast load.
        %loaded${i} = freeze <4 x i64> %twice${i}
        %halves${i} = bitcast <4 x i64> %loaded${i} to <16 x i16>
        %numbers${i} = shufflevector <16 x i16> %halves${i}, <16 x i16> poison, ${with_swapped}
        %target${i} = getelementptr [8 x i32], ptr %targets, i64 ${i}
        store <16 x i16> %numbers${i}, ptr %target${i}, align 32
      }
    }
  } else {
    for %block from 0 to %blocks by 1 {
      %zeros = getelementptr [8 x i32], ptr %drawn, i64 %block
      store <8 x i32> zeroinitializer, ptr %zeros, align 32
    }
  }
  ret void
}
