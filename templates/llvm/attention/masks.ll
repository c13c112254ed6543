;; The three masks of a block: the causal one, the caller's, and dropout's.

;; #causal

; Query i of the block sees the block's keys up to %lead + i.
define internal void @hide_future(ptr %scores, i64 %lead, i64 %keys, i64 %queries) noinline nounwind {
  %bounded = call i64 @llvm.smax.i64(i64 %lead, i64 -64)
  %past_lead = add i64 %bounded, 1
  %first = call i64 @llvm.smax.i64(i64 %past_lead, i64 0)
  for %key from %first to %keys by 1 {
    %first_seer = sub i64 %key, %bounded
    %blind = call i64 @llvm.smin.i64(i64 %first_seer, i64 %queries)
    for %query from 0 to %blind by ${width} {
      %left = sub i64 %blind, %query
      %count = trunc i64 %left to i32
      %counts = expand vectors.ll#splat(type: i32, scalar: %count, lanes: ${width})
      %is_hidden = icmp sgt <${width} x i32> %counts, ${panel_lanes}
      %score = call ${panel} @get(ptr %scores, i64 %key, i64 %query)
      %masked = select ${flags} %is_hidden, ${panel} splat (${real} 0xFFF0000000000000), ${panel} %score
      call void @put(ptr %scores, i64 %key, i64 %query, ${panel} %masked)
    }
  }
  ret void
}

;; #given

define internal void @apply_mask(ptr %scores, ptr %stage, ptr %lines, %matrix %mask, i64 %first_query, i64 %first_key, i64 %queries, i64 %keys) noinline nounwind {
  %step = extractvalue %matrix %mask, 1
  %is_shared = icmp eq i64 %step, 0
  %rows = select i1 %is_shared, i64 1, i64 %queries
  call void ${read_mask}(ptr %stage, i64 64, %matrix %mask, i64 %first_query, i64 %first_key, i64 %rows, i64 %keys, ${real} 1.0)
  if %is_shared {
    ; A padding mask is the same for all queries, so it is broadcast and not transposed.
    for %shared from 0 to %keys by 1 {
      %address = getelementptr ${real}, ptr %stage, i64 %shared
      %entry = load ${real}, ptr %address
      %entries = expand vectors.ll#splat(type: ${real}, scalar: %entry, lanes: ${width})
      for %lane from 0 to %queries by ${width} {
        call void @put(ptr %lines, i64 %shared, i64 %lane, ${panel} %entries)
      }
    }
  } else {
    call void @transpose(ptr %lines, i64 ${line_pitch}, ptr %stage, i64 64, i64 %queries, i64 %keys)
  }
  for %key from 0 to %keys by 1 {
    for %query from 0 to %queries by ${width} {
      %score = call ${panel} @get(ptr %scores, i64 %key, i64 %query)
      %given = call ${panel} @get(ptr %lines, i64 %key, i64 %query)
      %masked = call ${panel} @masked(${panel} %score, ${panel} %given)
      call void @put(ptr %scores, i64 %key, i64 %query, ${panel} %masked)
    }
  }
  ret void
}

;; #dropout

; Draws the block's dropout mask. %bits gets a 32-bit word for each query's first 32 keys, and then
; a word for each query's other 32. The block's first score is element %first of the mask stream,
; and consecutive queries are %step elements apart.
define internal void @draw(ptr %bits, %matrix %key, i64 %threshold, i64 %first, i64 %step, i64 %keys, i64 %queries) noinline nounwind {
  %drawn = alloca [2 x ${words}], align 64
  %keeps_all = icmp eq i64 %threshold, 0
  if %keeps_all {
    call void @llvm.memset.p0.i64(ptr %bits, i8 -1, i64 512, i1 false)
  } else {
    %seed.address = extractvalue %matrix %key, 0
    %word_step = extractvalue %matrix %key, 2
    %offset.address = getelementptr i8, ptr %seed.address, i64 %word_step
    %seed = load i64, ptr %seed.address, align 1
    %offset = load i64, ptr %offset.address, align 1
    %steps = expand vectors.ll#splat(type: i64, scalar: %step, lanes: ${counters})
    %spread = mul ${words} %steps, ${counter_lanes}
    %blocks = call i64 @blocks_to_draw(i64 %first, i64 %step, i64 %keys)
    %beyond = getelementptr ${words}, ptr %drawn, i64 1
    store ${words} zeroinitializer, ptr %beyond, align 16
    for %query from 0 to %queries by ${counters} {
      %skipped = mul i64 %query, %step
      %start = add i64 %first, %skipped
      %bases = expand vectors.ll#splat(type: i64, scalar: %start, lanes: ${counters})
      %starts = add ${words} %bases, %spread
      call void @draw_across.x${counters}(ptr %drawn, i64 %blocks, i64 %seed, i64 %offset, ${words} %starts, i64 %threshold)
      ; A query's keys may start inside a Philox block, so shift out the bits that come before them.
      %front = load ${words}, ptr %drawn, align 16
      %back = load ${words}, ptr %beyond, align 16
      %slack = and ${words} %starts, splat (i64 7)
      %half0 = call ${words} @llvm.fshr.v${counters}i64(${words} %back, ${words} %front, ${words} %slack)
      %half1 = lshr ${words} %half0, splat (i64 32)
      unroll h from 0 to 2 {
        %word${h} = trunc ${words} %half${h} to <${counters} x i32>
        %address${h} = getelementptr [64 x i32], ptr %bits, i64 ${h}, i64 %query
        store <${counters} x i32> %word${h}, ptr %address${h}, align 16
      }
    }
  }
  ret void
}

define internal ${flags} @is_kept(ptr %bits, i64 %key, i64 %query) alwaysinline nounwind {
  %half = lshr i64 %key, 5
  %address = getelementptr [64 x i32], ptr %bits, i64 %half, i64 %query
  %words = load <${width} x i32>, ptr %address, align 16
  %low = trunc i64 %key to i32
  %place = and i32 %low, 31
  %bit = shl i32 1, %place
  %wanted = expand vectors.ll#splat(type: i32, scalar: %bit, lanes: ${width})
  %found = and <${width} x i32> %words, %wanted
  %is_kept = icmp ne <${width} x i32> %found, zeroinitializer
  ret ${flags} %is_kept
}
