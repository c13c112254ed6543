;; Reductions along a row. Term i of a block goes to accumulator i % 16, and each accumulator
;; combines its terms in order. They are then halved: 0 with 8, 1 with 9, and so on until one is
;; left. totals.ll keeps the same order down the rows, so neither the axis nor the width of a vector
;; changes a bit. Filled by src/jit/cpu/reductions.cpp.
;;
;; ${combine} is an addition or a maximum. The comment beside it gives its result and its operands.

;; #allocate_accumulators
;; The 16 accumulators are one vector of 16 lanes or two of 8. They end up in registers.
${accumulators} = alloca ${vector}

;; #start_block
store ${vector} splat (${type} ${identity}), ptr ${accumulators}

;; #terms
;; The next register of terms, out of a vector that may be wider.
${name}.terms = shufflevector <${lanes} x ${type}> ${values}, <${lanes} x ${type}> poison, ${one_register}

;; #active_terms
${name}.terms = select <${lanes} x i1> ${active}, ${vector} ${values}, ${vector} splat (${type} ${identity})

;; #accumulate
${name}.before = load ${vector}, ptr ${reduction}.accumulators0
${combine}                ;; ${name} from ${name}.before and ${name}.terms
store ${vector} ${name}, ptr ${reduction}.accumulators0

;; #accumulate_in_turns
;; Two vectors of accumulators take turns by changing places. It does not matter which ends up
;; first, because the first halving combines one with the other.
${name}.before = load ${vector}, ptr ${reduction}.accumulators0
${combine}                ;; ${name} from ${name}.before and ${name}.terms
${name}.other = load ${vector}, ptr ${reduction}.accumulators1
store ${vector} ${name}.other, ptr ${reduction}.accumulators0
store ${vector} ${name}, ptr ${reduction}.accumulators1

;; #halve
${name}.unhalved = load ${vector}, ptr ${accumulators}, align 1
${halvings}               ;; ${name}.half8, .half4, .half2 and .half1, each #upper_* and a combine
${name} = extractelement ${vector} ${name}.half1, i64 0

;; #upper_vector
${name}.upper = load ${vector}, ptr ${accumulators}, align 1

;; #upper_lanes
${name}.upper = shufflevector ${vector} ${lower}, ${vector} poison, ${swap_halves}


;; A row of several blocks has 16 more accumulators, whose terms are the results of its blocks.

;; #allocate_row
${reduction}.blocks = alloca <${count} x ${type}>

;; #start_row
store <${count} x ${type}> splat (${type} ${identity}), ptr ${reduction}.blocks

;; #finish_block
${halve}                  ;; ${name}
${name}.number = udiv i64 ${block}, ${block_terms}
${name}.accumulator = urem i64 ${name}.number, ${count}
${name}.address = getelementptr ${type}, ptr ${reduction}.blocks, i64 ${name}.accumulator
${name}.before = load ${type}, ptr ${name}.address
${combine}                ;; ${name}.after from ${name}.before and ${name}
store ${type} ${name}.after, ptr ${name}.address

;; #upper_blocks
${reduction}.upper_blocks = getelementptr ${vector}, ptr ${reduction}.blocks, i64 1


;; In a band, each row leaves one vector of accumulators, and all rows are halved together.

;; #allocate_band
${reduction}.rows = alloca [${band_rows} x ${vector}]

;; #leave_for_band
${reduction}.final = load ${vector}, ptr ${reduction}.accumulators0
${reduction}.row = getelementptr ${vector}, ptr ${reduction}.rows, i64 ${row}.in_band
store ${vector} ${reduction}.final, ptr ${reduction}.row

;; #halve_and_leave_for_band
${reduction}.lower = load ${vector}, ptr ${reduction}.accumulators0
${reduction}.upper = load ${vector}, ptr ${reduction}.accumulators1
${combine}                ;; ${reduction}.final from ${reduction}.lower and ${reduction}.upper
${reduction}.row = getelementptr ${vector}, ptr ${reduction}.rows, i64 ${row}.in_band
store ${vector} ${reduction}.final, ptr ${reduction}.row

;; #finish_band
; Halve the accumulators of all the rows, until each row has one lane.
${rows}                   ;; #row_of_band for each
${halvings}               ;; a tree of #halve_two_vectors

;; #row_of_band
${name}.address = getelementptr ${vector}, ptr ${reduction}.rows, i64 ${index}
${name} = load ${vector}, ptr ${name}.address

;; #halve_two_vectors
;; Halving the rows in two vectors leaves one vector, with twice as many rows in it.
${name}.lower = shufflevector ${vector} ${first}, ${vector} ${second}, ${lower_halves}
${name}.upper = shufflevector ${vector} ${first}, ${vector} ${second}, ${upper_halves}
${combine}                ;; ${name} from ${name}.lower and ${name}.upper
