;; Runs of the mask stream. Philox runs across the lanes of a vector and leaves one bit for each
;; element on the stack, where the vectors of columns then read it. One Philox block decides eight
;; elements. Runs of random words go the same way, four to a block.
;; Filled by src/jit/cpu/draws.cpp.

;; #allocate
${bits} = alloca [${bytes} x i8], align 64


;; A long row is drawn a strip at a time, with a Philox block in each lane.

;; #strip
;; The strip may start inside a Philox block. The bits then start at an earlier column, its origin.
;; ${setting} is the threshold of a mask, or the domain of words.
${draw}.first = add i64 ${start}, ${strip}
${draw}.philox_block = udiv i64 ${draw}.first, ${per_block}
${draw}.counter = add i64 ${offset}, ${draw}.philox_block
${draw}.skip = urem i64 ${start}, ${per_block}
${draw}.phase = trunc i64 ${draw}.skip to i8
${draw}.origin = sub i64 ${strip}, ${draw}.skip
${draw}.count = sub i64 ${strip}.end, ${draw}.origin
call void ${draw_strip}(ptr ${bits}, i64 ${draw}.count, i64 ${seed}, i64 ${draw}.counter, i64 ${setting})

;; #read_words
${name}.index = sub i64 ${column}, ${draw}.origin
${name}.address = getelementptr i32, ptr ${bits}, i64 ${name}.index
${name} = load <${lanes} x i32>, ptr ${name}.address, align 4

;; #read_aligned_strip
;; Every row is known to start on a Philox block, so a vector's bits are whole bytes.
${name}.bit = sub i64 ${column}, ${draw}.origin
${name}.byte = lshr i64 ${name}.bit, 3
${name}.address = getelementptr i8, ptr ${bits}, i64 ${name}.byte
${name}.bits = load i${lanes}, ptr ${name}.address, align 1
${name} = bitcast i${lanes} ${name}.bits to <${lanes} x i1>

;; #read_strip
${name}.bit = sub i64 ${column}, ${draw}.origin
${name}.byte = lshr i64 ${name}.bit, 3
${name}.address = getelementptr i8, ptr ${bits}, i64 ${name}.byte
${name}.word = load i${twice_lanes}, ptr ${name}.address, align 1
${name}.phase = zext i8 ${draw}.phase to i${twice_lanes}
${name}.shifted = lshr i${twice_lanes} ${name}.word, ${name}.phase
${name}.bits = trunc i${twice_lanes} ${name}.shifted to i${lanes}
${name} = bitcast i${lanes} ${name}.bits to <${lanes} x i1>


;; A short row has too few Philox blocks to fill a vector, so a group of rows is drawn at once, with
;; a row in each lane. The bits are an array of vectors, each of which has 64 columns of every row.

;; #group
expand vectors.ll#row_in_each_lane(first: %group)
${row_values}             ;; such as the key of each row
${draws}                  ;; #draw_rows for each, and #align_rows if needed

;; #draw_rows
${bits}.first = add ${vector} ${starts}, ${first_columns}
call void ${draw_group}(ptr ${bits}, i64 ${philox_blocks}, ${vector} ${seeds}, ${vector} ${offsets}, ${vector} ${bits}.first, ${vector} ${thresholds})

;; #align_rows
;; A row that starts inside a Philox block drops the bits that come before it.
${bits}.skip = and ${vector} ${starts}, splat (i64 7)
${words}                  ;; #align_word for every 64 columns

;; #align_word
${word}.address = getelementptr ${vector}, ptr ${bits}, i64 ${index}
${word}.next = getelementptr ${vector}, ptr ${word}.address, i64 1
${word}.low = load ${vector}, ptr ${word}.address, align 16
${word}.high = load ${vector}, ptr ${word}.next, align 16
${word} = call ${vector} @llvm.fshr.v${lanes}i64(${vector} ${word}.high, ${vector} ${word}.low, ${vector} ${bits}.skip)
store ${vector} ${word}, ptr ${word}.address, align 16

;; #read_group
${name}.bit = sub i64 ${column}, ${column_begin}
${name}.word = lshr i64 ${name}.bit, 6
${name}.within = and i64 ${name}.bit, 63
${name}.byte = lshr i64 ${name}.within, 3
${name}.address = getelementptr [${group_rows} x [8 x i8]], ptr ${bits}, i64 ${name}.word, i64 ${row}.in_group, i64 ${name}.byte
${name}.bits = load i${lanes}, ptr ${name}.address, align 1
${name} = bitcast i${lanes} ${name}.bits to <${lanes} x i1>
