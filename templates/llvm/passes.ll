;; The loops along a row, from the outside in: blocks, strips and vectors. A pass leaves out those
;; that it has no use for. Filled by src/jit/cpu/pass_loops.cpp.

;; #pass
; Pass ${number} of ${count} along the row.
${columns}                ;; #blocks, or one #block that is the whole row

;; #blocks
;; A long row is reduced a block at a time, and the blocks' results are then reduced in turn.
${start_row}              ;; reductions.ll
for ${block} from ${column_begin} to ${column_end} by ${block_terms} {
  ${block}.limit = add i64 ${block}, ${block_terms}
  ${block}.end = call i64 @llvm.smin.i64(i64 ${block}.limit, i64 ${column_end})
  ${one_block}            ;; #block
}
${finish_row}             ;; reductions.ll

;; #block
${start_reductions}       ;; reductions.ll#start_block
${columns}                ;; #strips, or straight to the vectors if the pass draws no mask
${finish_reductions}      ;; reductions.ll#finish_only_block, #finish_block or #leave_for_band

;; #strips
;; A mask is drawn for a strip of columns, just before the vectors that read it.
for ${strip} from ${begin} to ${end} by ${strip_columns} {
  ${strip}.limit = add i64 ${strip}, ${strip_columns}
  ${strip}.end = call i64 @llvm.smin.i64(i64 ${strip}.limit, i64 ${end})
  ${draw_masks}           ;; draws.ll#strip
  ${vectors}              ;; #whole_vectors or #with_ragged_end
}

;; #whole_vectors
;; These may be two or four times as wide as a register, which keeps several chains of
;; instructions in flight.
for ${column} from ${begin} to ${end} by ${lanes} {
  ${prefetches}           ;; prefetches.ll and transposes.ll#prefetch
  ${elements}             ;; #elements
}

;; #with_ragged_end
;; The columns that whole vectors leave over are taken a register at a time.
${rest}.columns = sub i64 ${end}, ${begin}
${rest}.skipped = and i64 ${rest}.columns, -${whole_lanes}
${rest} = add i64 ${begin}, ${rest}.skipped
${whole_vectors}          ;; #whole_vectors, up to ${rest}
; The ragged end.
for ${column} from ${rest} to ${end} by ${lanes} {
  ${active_lanes}         ;; vectors.ll, unless the columns are known to fill each register
  ${elements}             ;; #elements
}

;; #elements
;; The work on one vector of columns.
${recall}                 ;; held.ll
${work}                   ;; the pass's instructions and stores: memory.ll, draws.ll, arithmetic.ll
${hold}                   ;; held.ll
${reductions}             ;; reductions.ll#accumulate
${totals}                 ;; totals.ll#accumulate, in the last pass
