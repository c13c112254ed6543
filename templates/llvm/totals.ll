;; Reductions down the rows of a tile, in the order that reductions.ll describes: row i goes to
;; accumulator i % 16. An accumulator has a number for each of the tile's columns, so the
;; accumulators are an array in memory. Filled by src/jit/cpu/totals.cpp.

;; #clear
; Set the accumulators of the totals to their identities.
for %clear from 0 to ${elements} by ${lanes} {
  ${totals}               ;; #clear_one for each
}

;; #clear_one
${accumulators}.clear = getelementptr ${type}, ptr ${accumulators}, i64 %clear
store ${vector} ${identities}, ptr ${accumulators}.clear, align 1

;; #accumulate
%totals${tag}.accumulator = and i64 ${row}, ${last_accumulator}
%totals${tag}.skipped = mul i64 %totals${tag}.accumulator, ${width}
%totals${tag}.column = sub i64 ${column}, ${column_begin}
%totals${tag}.offset = add i64 %totals${tag}.skipped, %totals${tag}.column
${totals}                 ;; #accumulate_one for each

;; #accumulate_one
;; This needs no mask, because the sums past the tile's last column never reach an output.
${name}.address = getelementptr ${type}, ptr ${accumulators}, i64 %totals${tag}.offset
${name}.before = load ${vector}, ptr ${name}.address, align 1
${name} = expand ${combine}(a: ${name}.before, b: ${terms})
store ${vector} ${name}, ptr ${name}.address, align 1

;; #columns
;; After the tile's last row, this loop finishes the totals and stores the results that depend on
;; them.
;;
;; A tile that is itself one accumulator needs none of the other parts. It clears its outputs with
;; this loop, and each row then loads them, combines its terms with them and stores them again.
; ${purpose}
for ${column} from ${column_begin} to ${column_end} by ${lanes} {
  ${active} = expand vectors.ll#active_lanes(first: ${column}, end: ${column_end})
  ${work}
}

;; #finish_one
${name}.column = sub i64 ${column}, ${column_begin}
${load_accumulators}      ;; #load_accumulator for each
${halvings}               ;; a tree of combines, whose root is ${name}

;; #load_accumulator
${name}.accumulator${index}.address = getelementptr [${width} x ${type}], ptr ${accumulators}, i64 ${index}, i64 ${name}.column
${name}.accumulator${index} = load ${vector}, ptr ${name}.accumulator${index}.address, align 1
