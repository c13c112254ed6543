;; Copies into the scratch, within it, and out of it.

;; #read

; Copies %rows by %columns elements from (%first_row, %first_column) on, times %factor.
define internal void @read.${dtype}(ptr %to, i64 %pitch, %matrix %buffer, i64 %first_row, i64 %first_column, i64 %rows, i64 %columns, ${real} %factor) noinline nounwind {
  expand attention/transfer.ll#loops(held: %to, copy: attention/transfer.ll#read_some)
  ret void
}

;; #write

; Copies %rows by %columns elements, times %factor, to the buffer from (%first_row, %first_column)
; on.
define internal void @write.${dtype}(%matrix %buffer, i64 %first_row, i64 %first_column, ptr %from, i64 %pitch, i64 %rows, i64 %columns, ${real} %factor) noinline nounwind {
  expand attention/transfer.ll#loops(held: %from, copy: attention/transfer.ll#write_some)
  ret void
}

;; #loops
;; Whole vectors where the buffer's columns are consecutive, and then single elements.
%origin = extractvalue %matrix %buffer, 0
%row_step = extractvalue %matrix %buffer, 1
%column_step = extractvalue %matrix %buffer, 2
%is_dense = icmp eq i64 %column_step, ${bytes}
%rounded = and i64 %columns, -${copy_lanes}
%in_vectors = select i1 %is_dense, i64 %rounded, i64 0
%factors = expand vectors.ll#splat(type: ${real}, scalar: %factor, lanes: ${copy_lanes})
%columns_skipped = mul i64 %first_column, %column_step
%corner = getelementptr i8, ptr %origin, i64 %columns_skipped
for %row from 0 to %rows by 1 {
  %buffer.row = add i64 %first_row, %row
  %buffer.skipped = mul i64 %buffer.row, %row_step
  %buffer.first = getelementptr i8, ptr %corner, i64 %buffer.skipped
  %held.skipped = mul i64 %row, %pitch
  %held.first = getelementptr ${real}, ptr ${held}, i64 %held.skipped
  for %vector from 0 to %in_vectors by ${copy_lanes} {
    %vector.stored = getelementptr ${stored}, ptr %buffer.first, i64 %vector
    expand ${copy}(at: %vector, kind: vector, values: <${copy_lanes} x ${real}>, elements: <${copy_lanes} x ${stored}>, factor: %factors)
  }
  for %single from %in_vectors to %columns by 1 {
    %single.skipped = mul i64 %single, %column_step
    %single.stored = getelementptr i8, ptr %buffer.first, i64 %single.skipped
    expand ${copy}(at: %single, kind: single, values: ${real}, elements: ${stored}, factor: %factor)
  }
}

;; #read_some
${at}.held = getelementptr ${real}, ptr %held.first, i64 ${at}
${at}.loaded = load ${elements}, ptr ${at}.stored, align 1
${at}.value = call ${values} @read.${dtype}.${kind}(${elements} ${at}.loaded, ${values} ${factor})
store ${values} ${at}.value, ptr ${at}.held, align 4

;; #write_some
${at}.held = getelementptr ${real}, ptr %held.first, i64 ${at}
${at}.value = load ${values}, ptr ${at}.held, align 4
${at}.rounded = call ${elements} @write.${dtype}.${kind}(${values} ${at}.value, ${values} ${factor})
store ${elements} ${at}.rounded, ptr ${at}.stored, align 1

;; #scratch

; Transposes 8 rows by 4 columns at a time, so it rounds %rows and %columns up to those multiples.
define internal void @transpose(ptr %to, i64 %to_pitch, ptr %from, i64 %from_pitch, i64 %rows, i64 %columns) noinline nounwind {
  for %row from 0 to %rows by 8 {
    for %column from 0 to %columns by 4 {
      unroll i from 0 to 8 {
        %row${i} = add i64 %row, ${i}
        %from${i}.skipped = mul i64 %row${i}, %from_pitch
        %from${i}.row = getelementptr ${real}, ptr %from, i64 %from${i}.skipped
        %from${i} = getelementptr ${real}, ptr %from${i}.row, i64 %column
        %four${i} = load <4 x ${real}>, ptr %from${i}, align 16
      }
      expand attention/transfer.ll#join(name: %a, low: %four0, high: %four4)
      expand attention/transfer.ll#join(name: %b, low: %four1, high: %four5)
      expand attention/transfer.ll#join(name: %c, low: %four2, high: %four6)
      expand attention/transfer.ll#join(name: %d, low: %four3, high: %four7)
      expand attention/transfer.ll#interleave(x: %a, y: %c, front: %ac.front, back: %ac.back)
      expand attention/transfer.ll#interleave(x: %b, y: %d, front: %bd.front, back: %bd.back)
      expand attention/transfer.ll#interleave(x: %ac.front, y: %bd.front, front: %eight0, back: %eight1)
      expand attention/transfer.ll#interleave(x: %ac.back, y: %bd.back, front: %eight2, back: %eight3)
      unroll j from 0 to 4 {
        %column${j} = add i64 %column, ${j}
        %to${j}.skipped = mul i64 %column${j}, %to_pitch
        %to${j}.row = getelementptr ${real}, ptr %to, i64 %to${j}.skipped
        %to${j} = getelementptr ${real}, ptr %to${j}.row, i64 %row
        store <8 x ${real}> %eight${j}, ptr %to${j}, align 16
      }
    }
  }
  ret void
}

; Clears %count lines, rounded up to a multiple of 4 as in the matrix products.
define internal void @clear_lines(ptr %lines, i64 %count) alwaysinline nounwind {
  %rounded = call i64 @round_up(i64 %count, i64 4)
  %bytes = mul i64 %rounded, ${line_bytes}
  call void @llvm.memset.p0.i64(ptr %lines, i8 0, i64 %bytes, i1 false)
  ret void
}

define internal void @clear_rows(ptr %rows, i64 %count, i64 %multiple) alwaysinline nounwind {
  %rounded = call i64 @round_up(i64 %count, i64 %multiple)
  %bytes = mul i64 %rounded, ${row_bytes}
  call void @llvm.memset.p0.i64(ptr %rows, i8 0, i64 %bytes, i1 false)
  ret void
}

; Clears the rows if a matrix product will read past the data that is copied into them. No result
; depends on that padding, but stale values there might be subnormal, and so slow.
define internal void @pad_rows(ptr %rows, i64 %count, i64 %multiple) alwaysinline nounwind {
  %spare = urem i64 %count, %multiple
  %is_short = icmp ne i64 %spare, 0
  %is_padded = or i1 %is_short, ${rows_are_padded}
  if %is_padded {
    call void @clear_rows(ptr %rows, i64 %count, i64 %multiple)
  }
  ret void
}

;; #join
${name} = shufflevector <4 x ${real}> ${low}, <4 x ${real}> ${high}, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>

;; #interleave
;; Interleaves within each half of the vectors, which takes one instruction on any processor.
${front} = shufflevector <8 x ${real}> ${x}, <8 x ${real}> ${y}, <8 x i32> <i32 0, i32 8, i32 1, i32 9, i32 4, i32 12, i32 5, i32 13>
${back} = shufflevector <8 x ${real}> ${x}, <8 x ${real}> ${y}, <8 x i32> <i32 2, i32 10, i32 3, i32 11, i32 6, i32 14, i32 7, i32 15>
