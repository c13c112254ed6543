;; If a later pass needs an expensive value, such as an exp, the earlier pass holds it
;; for the whole row, or for every row of the band. Filled by src/jit/cpu/held.cpp.

;; #byte_of_number
;; A tile that has several passes starts at column 0, so a column is also a place in the held row.
${name}.held_byte = mul i64 ${column}, ${element_bytes}

;; #byte_of_boolean
;; Booleans are held as bits.
${name}.held_byte = udiv i64 ${column}, 8

;; #hold
${byte}
${name}.held = getelementptr [${row_bytes} x i8], ptr ${held}, i64 ${row_in_band}, i64 ${name}.held_byte
store ${vector} ${name}, ptr ${name}.held, align 1

;; #recall
${byte}
${name}.held = getelementptr [${row_bytes} x i8], ptr ${held}, i64 ${row_in_band}, i64 ${name}.held_byte
${name} = load ${vector}, ptr ${name}.held, align 1
