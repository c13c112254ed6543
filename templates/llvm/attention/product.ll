;; Matrix products in the scratch, c = a b. A row of b is read as vectors, and an element of a is
;; broadcast. Each element of c is one chain of multiply-adds that starts at 0, so its bits do not
;; depend on how the product is cut up.

;; #score

; For each key, a line of products with the queries: lines = rows x lines.
expand attention/product.ll#product(pitch: ${line_pitch}, a_row: ${row_pitch}, a_term: 1, lanes: ${width}, tall: ${line_rows}, fades: false)

;; #gather

; For each query, a weighted sum of the keys' rows: lines += rows, transposed, x lines.
expand attention/product.ll#product(pitch: ${line_pitch}, a_row: 1, a_term: ${row_pitch}, lanes: ${width}, tall: ${line_rows}, adds: true)

;; #scatter

; For each key, a weighted sum of the queries' rows: rows += lines x rows.
expand attention/product.ll#product(pitch: ${row_pitch}, a_row: ${line_pitch}, a_term: 1, lanes: ${row_width}, tall: ${row_rows}, adds: true, fades: false)

;; #product
;; The product rounds %rows up to a multiple of 4, and %columns up to whole panels. The arrays in
;; the scratch are padded to allow that.
define internal void @${function}(ptr %c, ptr %a, ptr %b, i64 %rows, i64 %columns, i64 %terms, ptr %state) noinline nounwind {
  %tall_rows = call i64 @tall_rows(i64 %rows, i64 ${tall})
  for %column from 0 to %columns by ${lanes} {
    for %row from 0 to %tall_rows by ${tall} {
      call void @${function}.tall(ptr %c, ptr %a, ptr %b, i64 %row, i64 %column, i64 %terms, ptr %state)
    }
    for %rest from %tall_rows to %rows by 4 {
      call void @${function}.short(ptr %c, ptr %a, ptr %b, i64 %rest, i64 %column, i64 %terms, ptr %state)
    }
  }
  ret void
}

expand attention/product.ll#in_registers(kind: tall, rows: ${tall}, vector: <${lanes} x ${real}>)

expand attention/product.ll#in_registers(kind: short, rows: 4, vector: <${lanes} x ${real}>)

;; #in_registers
;; Computes ${rows} rows of one panel of c, with the sums in registers.
define internal void @${function}.${kind}(ptr %c, ptr %a, ptr %b, i64 %row, i64 %column, i64 %terms, ptr %state) alwaysinline nounwind {
  unroll r from 0 to ${rows} {
    %sum${r} = alloca ${vector}
    store ${vector} zeroinitializer, ptr %sum${r}
  }
  %a.first = getelementptr [${a_row} x ${real}], ptr %a, i64 %row
  %c.first = getelementptr [${pitch} x ${real}], ptr %c, i64 %row, i64 %column
  for %term from 0 to %terms by 1 {
    %b.address = getelementptr [${pitch} x ${real}], ptr %b, i64 %term, i64 %column
    %b.panel = load ${vector}, ptr %b.address, align 16
    %a.term = getelementptr [${a_term} x ${real}], ptr %a.first, i64 %term
    unroll r from 0 to ${rows} {
      %a${r}.address = getelementptr [${a_row} x ${real}], ptr %a.term, i64 ${r}
      %a${r}.element = load ${real}, ptr %a${r}.address
      %a${r} = expand vectors.ll#splat(type: ${real}, scalar: %a${r}.element)
      %before${r} = load ${vector}, ptr %sum${r}
      %after${r} = call ${vector} @llvm.fma.v${lanes}${suffix}(${vector} %a${r}, ${vector} %b.panel, ${vector} %before${r})
      store ${vector} %after${r}, ptr %sum${r}
    }
  }
  unroll r from 0 to ${rows} {
    %c${r} = getelementptr [${pitch} x ${real}], ptr %c.first, i64 ${r}
    if ${adds} {
      %old${r} = load ${vector}, ptr %c${r}, align 16
      %share${r} = load ${vector}, ptr %sum${r}
      %new${r} = expand attention/product.ll#add_to_c(old: %old${r}, share: %share${r})
      store ${vector} %new${r}, ptr %sum${r}
    }
    %result${r} = load ${vector}, ptr %sum${r}
    store ${vector} %result${r}, ptr %c${r}, align 16
  }
  ret void
}

;; #add_to_c
if ${fades} {
  ${name}.fade = call ${vector} @get(ptr %state, i64 3, i64 %column)
  ${name} = call ${vector} @llvm.fma.v${lanes}${suffix}(${vector} ${old}, ${vector} ${name}.fade, ${vector} ${share})
} else {
  ${name} = fadd ${vector} ${old}, ${share}
}
