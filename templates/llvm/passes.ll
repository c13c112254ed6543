;; The loops along a row, from the outside in: blocks, strips and vectors. A pass leaves out those
;; that it has no use for. Filled by src/jit/cpu/pass_loops.cpp.

;; #pass
; Pass ${number} of ${count} along the row.
${forget_draws}           ;; draws.ll#forget_stretch
expand ${whole_row}(begin: ${column_begin}, end: ${column_end})      ;; #blocks, or one #block

;; #blocks
;; A long row is reduced a block at a time, and the blocks' results are then reduced in turn.
${start_row}              ;; reductions.ll
for ${block} from ${begin} to ${end} by ${block_terms} {
  ${block}.limit = add i64 ${block}, ${block_terms}
  ${block}.end = call i64 @llvm.smin.i64(i64 ${block}.limit, i64 ${end})
  expand passes.ll#block(begin: ${block}, end: ${block}.end)
}
${finish_row}             ;; reductions.ll

;; #block
${start_block}            ;; reductions.ll
expand ${whole_block}()   ;; #strips or #one_strip, or the same as ${vectors} if the pass draws nothing
${finish_block}           ;; reductions.ll#finish_block, #finish_only_block or #leave_for_band

;; #strips
;; Masks and random words are drawn for a strip of columns, just before the vectors that read them.
for ${strip} from ${begin} to ${end} by ${strip_columns} {
  ${strip}.limit = add i64 ${strip}, ${strip_columns}
  ${strip}.end = call i64 @llvm.smin.i64(i64 ${strip}.limit, i64 ${end})
  ${draws}                ;; draws.ll#strip
  expand ${vectors}(begin: ${strip}, end: ${strip}.end)     ;; #whole_vectors or #with_ragged_end
}

;; #one_strip
${strip} = add i64 ${begin}, 0
${strip}.end = add i64 ${end}, 0
${draws}
expand ${vectors}()

;; #whole_vectors
;; These vectors may be two or four times as wide as a register, which keeps several dependency
;; chains in flight.
for ${whole_column} from ${begin} to ${end} by ${whole_lanes} {
  ${prefetches}           ;; prefetches.ll and transposes.ll#prefetch
  ${whole_elements}       ;; #elements
}

;; #with_ragged_end
${whole_column}.count = sub i64 ${end}, ${begin}
${whole_column}.covered = and i64 ${whole_column}.count, -${whole_lanes}
${whole_column}.end = add i64 ${begin}, ${whole_column}.covered
expand passes.ll#whole_vectors(end: ${whole_column}.end)
; The ragged end, one register at a time.
expand ${ragged_end}(begin: ${whole_column}.end)      ;; #masked_registers or #full_registers

;; #masked_registers
for ${column} from ${begin} to ${end} by ${lanes} {
  ${active} = expand vectors.ll#active_lanes(first: ${column}, end: ${end})
  ${ragged_prefetches}
  ${ragged_elements}      ;; #elements
}

;; #full_registers
;; The columns are known to be a multiple of a register's lanes.
for ${column} from ${begin} to ${end} by ${lanes} {
  ${ragged_prefetches}
  ${ragged_elements}      ;; #elements
}

;; #elements
;; The work on one vector of columns.
${recall}                 ;; held.ll
${work}                   ;; the pass's instructions and stores: memory.ll, draws.ll, arithmetic.ll
${hold}                   ;; held.ll
${reductions}             ;; reductions.ll#accumulate
${totals}                 ;; totals.ll#accumulate, in the last pass
