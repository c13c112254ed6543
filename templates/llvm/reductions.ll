;; Reductions along a row. Term i of a block goes to accumulator i % 16, and each accumulator
;; combines its terms in order. They are then halved: 0 with 8, 1 with 9, and so on until one is
;; left. totals.ll keeps the same order down the rows, so neither the axis nor the width of a vector
;; changes a bit. Filled by src/jit/cpu/reductions.cpp.
;;
;; ${combine} is an addition or a maximum, from arithmetic.ll.

;; #allocate_accumulators
;; The 16 accumulators are one vector of 16 lanes or two of 8. They end up in registers.
${reduction}.accumulators${index} = alloca ${vector}

;; #start_block
store ${vector} splat (${type} ${identity}), ptr ${reduction}.accumulators${index}

;; #accumulate
;; ${terms} is #next_terms or #active_terms.
${name}.terms = expand ${terms}()
${name}.before = load ${vector}, ptr ${reduction}.accumulators0
${name} = expand ${combine}(a: ${name}.before, b: ${name}.terms)
store ${vector} ${name}, ptr ${reduction}.accumulators0

;; #accumulate_in_turns
;; Two vectors of accumulators take terms in turn, by swapping places after each step. It does not
;; matter which ends up first, because the first halving combines one with the other.
${name}.terms = expand ${terms}()
${name}.before = load ${vector}, ptr ${reduction}.accumulators0
${name} = expand ${combine}(a: ${name}.before, b: ${name}.terms)
${name}.other = load ${vector}, ptr ${reduction}.accumulators1
store ${vector} ${name}.other, ptr ${reduction}.accumulators0
store ${vector} ${name}, ptr ${reduction}.accumulators1

;; #fold
;; A maximum keeps the first of equal terms and the last NaN, however its terms are bracketed. So
;; neighbouring runs of 16 terms can be combined first, which shortens the accumulators' dependency
;; chain.
${name}.earlier = shufflevector ${wide} ${values}, ${wide} poison, ${even_runs}
${name}.later = shufflevector ${wide} ${values}, ${wide} poison, ${odd_runs}
${name} = expand ${combine}(a: ${name}.earlier, b: ${name}.later)

;; #next_terms
;; The next register of terms, out of a vector that may be wider.
${name} = shufflevector ${wide} ${values}, ${wide} poison, ${one_register}

;; #active_terms
${name} = select <${lanes} x i1> ${active}, ${vector} ${values}, ${vector} splat (${type} ${identity})

;; #halve
;; ${halve_vectors} is #halve_across if the accumulators are two vectors, or else #halve_within.
${name}.all = load ${vector}, ptr ${lower}, align 1
${name}.half8 = expand ${halve_vectors}(all: ${name}.all, swap: ${swap8})
${name}.half4 = expand reductions.ll#halve_within(all: ${name}.half8, swap: ${swap4})
${name}.half2 = expand reductions.ll#halve_within(all: ${name}.half4, swap: ${swap2})
${name}.half1 = expand reductions.ll#halve_within(all: ${name}.half2, swap: ${swap1})
${name} = extractelement ${vector} ${name}.half1, i64 0

;; #halve_across
${name}.upper = load ${vector}, ptr ${upper}, align 1
${name} = expand ${combine}(a: ${all}, b: ${name}.upper)

;; #halve_within
${name}.upper = shufflevector ${vector} ${all}, ${vector} poison, ${swap}
${name} = expand ${combine}(a: ${all}, b: ${name}.upper)

;; #finish_only_block
;; The block is the whole row.
${reduction} = expand reductions.ll#halve(lower: ${reduction}.accumulators0, upper: ${reduction}.accumulators1)


;; A row of several blocks has 16 more accumulators, whose terms are the results of its blocks.

;; #allocate_row
${reduction}.blocks = alloca <16 x ${type}>

;; #start_row
store <16 x ${type}> splat (${type} ${identity}), ptr ${reduction}.blocks

;; #finish_block
${name} = expand reductions.ll#halve(lower: ${reduction}.accumulators0, upper: ${reduction}.accumulators1)
${name}.number = udiv i64 ${block}, ${block_terms}
${name}.accumulator = urem i64 ${name}.number, 16
${name}.address = getelementptr ${type}, ptr ${reduction}.blocks, i64 ${name}.accumulator
${name}.before = load ${type}, ptr ${name}.address
${name}.after = expand ${combine}(a: ${name}.before, b: ${name}, vector: ${type}, flags: i1)
store ${type} ${name}.after, ptr ${name}.address

;; #upper_blocks
${reduction}.upper_blocks = getelementptr ${vector}, ptr ${reduction}.blocks, i64 1

;; #finish_row
${reduction} = expand reductions.ll#halve(lower: ${reduction}.blocks, upper: ${reduction}.upper_blocks)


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
${reduction}.final = expand ${combine}(a: ${reduction}.lower, b: ${reduction}.upper)
${reduction}.row = getelementptr ${vector}, ptr ${reduction}.rows, i64 ${row}.in_band
store ${vector} ${reduction}.final, ptr ${reduction}.row

;; #finish_band
; Halve the accumulators of all the rows, until each row has one lane.
${rows}                   ;; #row_of_band for each
${halvings}               ;; a tree of #halve_rows

;; #row_of_band
${name}.address = getelementptr ${vector}, ptr ${reduction}.rows, i64 ${index}
${name} = load ${vector}, ptr ${name}.address

;; #halve_rows
;; Halving the rows in two vectors leaves one vector, with twice as many rows in it.
${name}.lower = shufflevector ${vector} ${first}, ${vector} ${second}, ${lower_halves}
${name}.upper = shufflevector ${vector} ${first}, ${vector} ${second}, ${upper_halves}
${name} = expand ${combine}(a: ${name}.lower, b: ${name}.upper)
