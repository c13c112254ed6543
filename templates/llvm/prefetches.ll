;; The hardware prefetcher does nothing while Philox or a later pass runs, and stops at each page
;; boundary, which leaves memory idle. So each vector prefetches for every stream of consecutive
;; elements that it reads or writes. Filled by src/jit/cpu/prefetches.cpp.

;; #row_ahead
${row} = add i64 ${current_row}, ${rows_ahead}
${starts}                 ;; where each stream starts in that row

;; #in_row_ahead
;; Rows that are short enough are fetched a row or more ahead, at the same column.
${name}.row = getelementptr ${type}, ptr ${buffer}, i64 ${start}
${name} = getelementptr ${type}, ptr ${name}.row, i64 ${column}
${cache_lines}            ;; #cache_line for each that the vector covers

;; #further_along
;; A long row is fetched a fixed distance ahead.
${name}.row = getelementptr ${type}, ptr ${buffer}, i64 ${start}
${name}.ahead = getelementptr i8, ptr ${name}.row, i64 ${bytes_ahead}
${name} = getelementptr ${type}, ptr ${name}.ahead, i64 ${column}
${cache_lines}

;; #cache_line
${name}.byte${byte} = getelementptr i8, ptr ${name}, i64 ${byte}
call void @llvm.prefetch.p0(ptr ${name}.byte${byte}, i32 0, i32 3, i32 1)
