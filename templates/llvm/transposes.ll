;; A tensor whose elements are consecutive down the rows would have to be gathered, which is slow.
;; So a group of its rows is transposed into a copy, or out of one, a square of vectors
;; at a time. The element at the group's first row and at column c is ${start} + c * ${stride}.
;; Filled by src/jit/cpu/transposes.cpp.

;; #first_row
${row} = add i64 %group, 0
${starts}                 ;; the ${start} of each tensor

;; #squares
; Transpose ${buffer} for this group of rows.
for ${copy}.column from ${column_begin} to ${column_end} by ${lanes} {
  for ${copy}.row from %group to %group.end by ${lanes} {
    ${copy}.active = expand vectors.ll#active_lanes(first: ${copy}.row, end: %group.end)
    ${copy}.in_group = sub i64 ${copy}.row, %group
    ${copy}.start = add i64 ${start}, ${copy}.in_group
    ${copy}.in_tile = sub i64 ${copy}.column, ${column_begin}
    ${copy}.across = mul i64 ${copy}.column, ${stride}
    ${copy}.offset = add i64 ${copy}.start, ${copy}.across
    ${copy}.corner = getelementptr ${type}, ptr ${buffer}, i64 ${copy}.offset
    ${count_columns}      ;; if the last square may be ragged
    ${square}             ;; for an input: #load_column, #interleave, #store_row
                          ;; for an output: #load_row, #interleave, #store_column
  }
}
;; Find the next group, for #prefetch. A tile's last group is followed by the first group of the
;; tile beside it.
${copy}.is_last = icmp eq i64 %group.end, ${row_end}
${copy}.back = sub i64 ${row_begin}, %group
${copy}.width = sub i64 ${column_end}, ${column_begin}
${copy}.tile_across = mul i64 ${stride}, ${copy}.width
${copy}.beside = add i64 ${copy}.back, ${copy}.tile_across
${copy}.jump = select i1 ${copy}.is_last, i64 ${copy}.beside, i64 ${group_rows}
${copy}.next_start = add i64 ${start}, ${copy}.jump

;; #count_columns
${copy}.columns = sub i64 ${column_end}, ${copy}.column
${copy}.last_column = sub i64 ${copy}.columns, 1

;; #column_address
${name}.offset = mul i64 ${index}, ${stride}
${name}.address = getelementptr ${type}, ptr ${copy}.corner, i64 ${name}.offset

;; #ragged_column_address
;; A column past the end gets the last column's address.
${name}.index = call i64 @llvm.smin.i64(i64 ${index}, i64 ${copy}.last_column)
${name}.offset = mul i64 ${name}.index, ${stride}
${name}.address = getelementptr ${type}, ptr ${copy}.corner, i64 ${name}.offset

;; #load_column
;; ${column_address} is #column_address or #ragged_column_address.
expand ${column_address}()
${name} = call ${vector} @llvm.masked.load.${suffix}.p0(ptr ${name}.address, i32 1, <${lanes} x i1> ${copy}.active, ${vector} zeroinitializer)

;; #store_column
expand ${column_address}()
expand ${masked_store}(address: ${name}.address, count: ${lanes}, mask: ${copy}.active)

;; #load_row
${name}.index = add i64 ${copy}.in_group, ${index}
${name}.address = getelementptr [${pitch} x ${type}], ptr ${copy}, i64 ${name}.index, i64 ${copy}.in_tile
${name} = load ${vector}, ptr ${name}.address, align 1

;; #store_row
${name}.index = add i64 ${copy}.in_group, ${index}
${name}.address = getelementptr [${pitch} x ${type}], ptr ${copy}, i64 ${name}.index, i64 ${copy}.in_tile
store ${vector} ${value}, ptr ${name}.address, align 1

;; #interleave
;; A round interleaves the first half of the vectors with the second half. That moves one bit of a
;; vector's number into the lane's number and one bit back, so log2(lanes) rounds transpose them.
${low} = shufflevector ${vector} ${first}, ${vector} ${second}, ${low_lanes}
${high} = shufflevector ${vector} ${first}, ${vector} ${second}, ${high_lanes}


;; A tensor with a few rows may have no gaps between its columns, like the colour channels of an
;; image. One wide load then reads the whole square, and a shuffle picks out each row.

;; #load_square
${copy}.square = load ${vector}, ptr ${copy}.corner, align 1

;; #load_ragged_square
${copy}.elements = mul i64 ${copy}.columns, ${rows}
${copy}.inside = expand vectors.ll#active_lanes(first: 0, end: ${copy}.elements)
${copy}.square = call ${vector} @llvm.masked.load.${suffix}.p0(ptr ${copy}.corner, i32 1, <${lanes} x i1> ${copy}.inside, ${vector} zeroinitializer)

;; #store_square
;; The reverse of #load_ragged_square and #pick_row. ${joined} has the rows one after another.
${copy}.square = shufflevector ${joined_vector} ${joined}, ${joined_vector} poison, ${in_columns}
${copy}.elements = mul i64 ${columns}, ${rows}
${copy}.inside = expand vectors.ll#active_lanes(first: 0, end: ${copy}.elements)
expand memory.ll#masked_store_unless_full(value: ${copy}.square, address: ${copy}.corner, count: ${lanes}, mask: ${copy}.inside)

;; #join_rows
${name} = shufflevector ${vector} ${first}, ${vector} ${second}, ${both}

;; #pick_row
${name} = shufflevector ${vector} ${copy}.square, ${vector} poison, ${lanes_of_row}


;; A vector of columns uses the copy in place of the tensor.

;; #load
${name}.in_tile = sub i64 ${column}, ${column_begin}
${name}.address = getelementptr [${pitch} x ${type}], ptr ${copy}, i64 ${row}.in_group, i64 ${name}.in_tile
${name} = load <${lanes} x ${type}>, ptr ${name}.address, align 1

;; #store
${name}.in_tile = sub i64 ${column}, ${column_begin}
${name}.address = getelementptr [${pitch} x ${type}], ptr ${copy}, i64 ${row}.in_group, i64 ${name}.in_tile
store <${lanes} x ${type}> ${value}, ptr ${name}.address, align 1

;; #prefetch
;; No hardware prefetcher predicts the next group's addresses, so each row of this group prefetches
;; a share of them. Within a square, row i prefetches what column i will need.
${name}.in_square = and i64 ${row}.in_group, ${last_lane}
${name}.down = sub i64 ${row}.in_group, ${name}.in_square
${name}.first_column = add i64 ${column}, ${first_lane}
${name}.share = mul i64 ${name}.in_square, ${columns_per_row}
${name}.column = add i64 ${name}.first_column, ${name}.share
${name}.across = mul i64 ${name}.column, ${stride}
${name}.start = add i64 ${copy}.next_start, ${name}.down
${name}.offset = add i64 ${name}.start, ${name}.across
${name} = getelementptr ${type}, ptr ${buffer}, i64 ${name}.offset
call void @llvm.prefetch.p0(ptr ${name}, i32 0, i32 2, i32 1)
