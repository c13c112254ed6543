;; The loop over the rows of a tile or of a group. Filled by src/jit/cpu/row_loops.cpp.

;; #one_by_one
;; A row goes through all of its passes before the next row starts.
for %row from ${begin} to ${end} by 1 {
  ${place_in_group}
  ${row_ahead}            ;; prefetches.ll
  ${passes}               ;; for each: the row's values that are known by then, and passes.ll#pass
  ${last_values}          ;; those that need the reductions of the last pass
  ${row_stores}           ;; results with one value for each row, such as its mean
}

;; #bands
;; A short row would spend most of its time waiting for its reductions, and for the divisions and
;; square roots after them. So short rows go in bands of as many rows as a vector has lanes. A pass
;; takes every row of the band, and that slow work is then done once, with a row in each lane.
for %band from ${begin} to ${end} by ${lanes} {
  %band.limit = add i64 %band, ${lanes}
  %band.end = call i64 @llvm.smin.i64(i64 %band.limit, i64 ${end})
  expand vectors.ll#row_in_each_lane(first: %band)
  ${passes}               ;; for each: the band's values that are known by then, and #rows_of_band
  ${last_values}
  ${row_stores}           ;; #rows_of_band once more
}

;; #rows_of_band
for ${row} from %band to %band.end by 1 {
  ${place_in_group}
  ${row}.in_band = sub i64 ${row}, %band
  ${row_ahead}            ;; prefetches.ll
  ${row_values}           ;; #take_from_band, or computed here if they need no reduction
  ${work}                 ;; passes.ll#pass, or the row's stores
}
${finish_reductions}      ;; reductions.ll#finish_band

;; #place_in_group
${row}.in_group = sub i64 ${row}, %group

;; #allocate_band_value
;; The band computes some values for all its rows at once. Each row reads its own lane from the
;; stack.
${of_band} = alloca ${vector}

;; #give_to_rows
store <${lanes} x ${type}> ${name}, ptr ${of_band}, align 1

;; #take_from_band
${name}.address = getelementptr ${type}, ptr ${of_band}, i64 ${row}.in_band
${name} = load ${type}, ptr ${name}.address, align 1

;; #give_booleans_to_rows
;; A boolean in a vector has no address of its own, so it is stored as a byte.
${name}.bytes = zext <${lanes} x i1> ${name} to <${lanes} x i8>
store <${lanes} x i8> ${name}.bytes, ptr ${of_band}, align 1

;; #take_boolean_from_band
${name}.address = getelementptr i8, ptr ${of_band}, i64 ${row}.in_band
${name}.byte = load i8, ptr ${name}.address, align 1
${name} = trunc i8 ${name}.byte to i1
