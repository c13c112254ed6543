;; The outermost loops of a fused kernel. Filled by src/jit/cpu/fused.cpp.

;; #kernel
;; A thread calls this for a range of tiles. %words holds the launch words: the buffers' addresses,
;; and the numbers that are not compiled in. %scratch is the thread's own memory.
${comment}

define void @kernel(i64 %first_tile, i64 %last_tile, ptr %words, ptr %scratch) nounwind "probe-stack"="inline-asm" {
launch:
  ${allocations}
  ${buffer_addresses}
  ${decide_streaming}     ;; streaming.ll
  ${launch_values}
  for %tile from %first_tile to %last_tile by 1 {
    ${tile_values}
    ${forget_draws}       ;; draws.ll#forget_stretch
    ${clear_totals}       ;; totals.ll
    ${rows}               ;; #groups, or straight to rows.ll
    ${finish_totals}      ;; totals.ll
  }
  ${finish_streaming}     ;; streaming.ll
  ret void
}
${helpers}

;; #groups
;; A tile is cut into groups of rows if some work is done for many rows at once: transposing a
;; tensor, or drawing the masks of short rows.
for %group from ${row_begin} to ${row_end} by ${group_rows} {
  %group.limit = add i64 %group, ${group_rows}
  %group.end = call i64 @llvm.smin.i64(i64 %group.limit, i64 ${row_end})
  ${transpose_inputs}     ;; transposes.ll
  ${draw_masks}           ;; draws.ll#group
  ${rows}                 ;; rows.ll
  ${transpose_outputs}    ;; transposes.ll
}
