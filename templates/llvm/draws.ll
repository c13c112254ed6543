;; Draws runs of the mask stream, and of random words. Philox runs across the lanes of a vector and
;; writes its output to the stack, where the vectors of columns then read it. One Philox block
;; serves eight elements of a mask, or four words. Filled by src/jit/cpu/draws.cpp.

;; #allocate
${bits} = alloca [${bytes} x i8], align 64


;; A row is drawn a strip at a time, with a Philox block in each lane. A whole vector of blocks is
;; more than a short or ragged strip needs, and the next strip or row usually continues the same
;; stream. So the stack holds a stretch of the stream, and a strip draws only the blocks that the
;; stretch lacks.

;; #allocate_stretch
;; The stretch's first position in the stream, which starts a Philox block, and its number of
;; elements.
${bits}.first = alloca i64
${bits}.count = alloca i64

;; #forget_stretch
;; Empties the stretch. This is printed wherever the key or the threshold may have changed.
store i64 0, ptr ${bits}.first
store i64 0, ptr ${bits}.count

;; #strip
;; Makes sure that the stretch covers the strip. ${draw}.origin is the column at which the stretch
;; starts. ${setting} is the threshold of a mask, or the Philox domain of random words.
${draw}.position = add i64 ${start}, ${strip}
${draw}.columns = sub i64 ${strip}.end, ${strip}
${draw}.old_first = load i64, ptr ${bits}.first
${draw}.old_count = load i64, ptr ${bits}.count
${draw}.index = sub i64 ${draw}.position, ${draw}.old_first
${draw}.end = add i64 ${draw}.index, ${draw}.columns
${draw}.is_apart = icmp ugt i64 ${draw}.index, ${draw}.old_count
${draw}.is_short = icmp ugt i64 ${draw}.end, ${draw}.old_count
${draw}.lacks = or i1 ${draw}.is_apart, ${draw}.is_short
if ${draw}.lacks {
  expand draws.ll#extend()
}
${draw}.first = load i64, ptr ${bits}.first
${draw}.origin = sub i64 ${draw}.first, ${start}
${draw}.skip = and i64 ${start}, 7
${draw}.phase = trunc i64 ${draw}.skip to i8
${draw}.bounded = call i64 @llvm.umin.i64(i64 ${setting}, i64 u0xffffffff)
${draw}.limit = trunc i64 ${draw}.bounded to i32

;; #extend
;; Moves the stretch's unread Philox blocks to the front, and draws more after them.
${draw}.passed = udiv i64 ${draw}.index, ${per_block}
${draw}.old_blocks = udiv i64 ${draw}.old_count, ${per_block}
${draw}.rest = sub i64 ${draw}.old_blocks, ${draw}.passed
${draw}.kept = select i1 ${draw}.is_apart, i64 0, i64 ${draw}.rest
${draw}.from = mul i64 ${draw}.passed, ${block_bytes}
${draw}.bytes = mul i64 ${draw}.kept, ${block_bytes}
for ${draw}.byte from 0 to ${draw}.bytes by 32 {
  ${draw}.target = getelementptr i8, ptr ${bits}, i64 ${draw}.byte
  ${draw}.source = getelementptr i8, ptr ${draw}.target, i64 ${draw}.from
  ${draw}.moved = load <4 x i64>, ptr ${draw}.source, align 1
  store <4 x i64> ${draw}.moved, ptr ${draw}.target, align 32
}
${draw}.block = udiv i64 ${draw}.position, ${per_block}
${draw}.within = urem i64 ${draw}.position, ${per_block}
${draw}.reach = add i64 ${draw}.within, ${draw}.columns
${draw}.rounded = add i64 ${draw}.reach, ${last_in_block}
${draw}.blocks = udiv i64 ${draw}.rounded, ${per_block}
${draw}.lacking = sub i64 ${draw}.blocks, ${draw}.kept
${draw}.padded = add i64 ${draw}.lacking, ${last_counter}
${draw}.needed = and i64 ${draw}.padded, -${counters}
;; If this row continues the previous row's stream, the next row is likely to continue it too. So
;; draw a whole strip's blocks at least.
${draw}.starts_row = icmp eq i64 ${strip}, ${column_begin}
${draw}.had_some = icmp ne i64 ${draw}.old_count, 0
${draw}.goes_on = icmp ugt i1 ${draw}.had_some, ${draw}.is_apart
${draw}.looks_ahead = and i1 ${draw}.goes_on, ${draw}.starts_row
${draw}.ample = call i64 @llvm.smax.i64(i64 ${draw}.needed, i64 ${strip_blocks})
${draw}.new = select i1 ${draw}.looks_ahead, i64 ${draw}.ample, i64 ${draw}.needed
${draw}.after = getelementptr i8, ptr ${bits}, i64 ${draw}.bytes
${draw}.next = add i64 ${draw}.block, ${draw}.kept
${draw}.counter = add i64 ${offset}, ${draw}.next
call void ${draw_strip}(ptr ${draw}.after, i64 ${draw}.new, i64 ${seed}, i64 ${draw}.counter, i64 ${setting})
${draw}.new_first = sub i64 ${draw}.position, ${draw}.within
${draw}.all = add i64 ${draw}.kept, ${draw}.new
${draw}.new_count = mul i64 ${draw}.all, ${per_block}
store i64 ${draw}.new_first, ptr ${bits}.first
store i64 ${draw}.new_count, ptr ${bits}.count

;; #read_words
${name}.index = sub i64 ${column}, ${draw}.origin
${name}.address = getelementptr i32, ptr ${bits}, i64 ${name}.index
${name} = load <${lanes} x i32>, ptr ${name}.address, align 4

;; #read_numbers
;; Without mask registers, comparing each element's number is quicker than spreading out bits.
${name}.numbers = expand draws.ll#read_words()
${name}.limits = expand vectors.ll#splat(type: i32, scalar: ${draw}.limit)
${name} = icmp uge <${lanes} x i32> ${name}.numbers, ${name}.limits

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
;; a row in each lane. The bits form an array of vectors, in which each lane holds 64 columns of its
;; row.

;; #group
expand vectors.ll#row_in_each_lane(first: %group)
${row_values}             ;; such as the key of each row
${draws}                  ;; #draw_rows for each, and #align_rows if needed

;; #draw_rows
${bits}.first = add ${vector} ${starts}, ${first_columns}
;; ${slack} rounds up to whole Philox blocks, and covers a row that starts inside one.
${bits}.columns = sub i64 ${column_end}, ${column_begin}
${bits}.reach = add i64 ${bits}.columns, ${slack}
${bits}.blocks = lshr i64 ${bits}.reach, 3
call void ${draw_group}(ptr ${bits}, i64 ${bits}.blocks, ${seeds}, ${offsets}, ${vector} ${bits}.first, ${thresholds})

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


;; If the stream runs down the rows, the columns of a group of 32 rows are drawn side by side. Each
;; column gets a 32-bit word with a bit for every row. That transposes the mask, so the data need
;; not be transposed.

;; #down
${row} = add i64 %group, 0
${row_values}             ;; where the first column starts
${bits}.rows = sub i64 %group.end, %group
${bits}.steps = expand vectors.ll#splat(type: i64, scalar: ${step})
${bits}.spread = mul ${vector} ${bits}.steps, ${i64_lane_numbers}
;; A column that starts inside a Philox block needs up to seven more elements.
${bits}.either = or i64 ${start}, ${step}
${bits}.phases = and i64 ${bits}.either, 7
${bits}.is_aligned = icmp eq i64 ${bits}.phases, 0
${bits}.slack = select i1 ${bits}.is_aligned, i64 7, i64 14
${bits}.reach = add i64 ${bits}.rows, ${bits}.slack
${bits}.blocks = lshr i64 ${bits}.reach, 3
for ${bits}.column from ${column_begin} to ${column_end} by ${lanes} {
  ${bits}.across = mul i64 ${bits}.column, ${step}
  ${bits}.start = add i64 ${start}, ${bits}.across
  ${bits}.firsts = expand vectors.ll#splat(type: i64, scalar: ${bits}.start)
  ${bits}.starts = add ${vector} ${bits}.firsts, ${bits}.spread
  ;; The helper writes 64-bit words, which spill into the next columns' places until they are
  ;; narrowed.
  ${bits}.in_tile = sub i64 ${bits}.column, ${column_begin}
  ${bits}.address = getelementptr i32, ptr ${bits}, i64 ${bits}.in_tile
  call void ${draw_across}(ptr ${bits}.address, i64 ${bits}.blocks, i64 ${seed}, i64 ${offset}, ${vector} ${bits}.starts, i64 ${threshold})
  ${bits}.wide = load ${vector}, ptr ${bits}.address, align 16
  ${bits}.skip = and ${vector} ${bits}.starts, splat (i64 7)
  ${bits}.shifted = lshr ${vector} ${bits}.wide, ${bits}.skip
  ${bits}.words = trunc ${vector} ${bits}.shifted to <${lanes} x i32>
  store <${lanes} x i32> ${bits}.words, ptr ${bits}.address, align 16
}

;; #read_down
${name}.in_tile = sub i64 ${column}, ${column_begin}
${name}.address = getelementptr i32, ptr ${bits}, i64 ${name}.in_tile
${name}.words = load <${lanes} x i32>, ptr ${name}.address, align 16
${name}.row = trunc i64 ${row}.in_group to i32
${name}.bit = shl i32 1, ${name}.row
${name}.bits = expand vectors.ll#splat(type: i32, scalar: ${name}.bit)
${name}.found = and <${lanes} x i32> ${name}.words, ${name}.bits
${name} = icmp ne <${lanes} x i32> ${name}.found, zeroinitializer
