;; The result's tangent, for a block of queries, in one sweep over the keys. With weights w, kept
;; weights w' and the scores' tangent ds, it is
;;   (sum(w' ds v + w' dv) - sum(w' v) sum(w ds) / sum(w)) / sum(w)
expand attention/steps.ll#declarations()

define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  ${areas}
  %head = udiv i64 %tile, %spans
  expand attention/steps.ll#span_of_queries()
  expand attention/steps.ll#locate_group()
  expand attention/steps.ll#locate_head()
  %dout.head = call %matrix @locate(i64 %head, ${dout})
  %first_query = add i64 %span.first, 0
  %queries = sub i64 %span.end, %span.first
  expand attention/steps.ll#read_queries(x: q, read: ${read_q}, rows: %stage, size: %E, factor: %scale.value)
  if ${has_dq} {
    %dq.head = call %matrix @locate(i64 %head, ${dq})
    expand attention/steps.ll#read_queries(x: dq, read: ${read_dq}, rows: %stage, size: %E, factor: %scale.value)
  }
  call void @clear_lines(ptr %out.lines, i64 %F)
  call void @clear_lines(ptr %dout.lines, i64 %F)
  call void @start_softmax(ptr %state)
  %seen = call i64 @keys_seen(i64 %first_query, i64 %diagonal.value, i64 %S)
  for %first_key from 0 to %seen by 64 {
    %keys = call i64 @count(i64 %first_key, i64 %S, i64 64)
    expand attention/steps.ll#read_keys(x: k, read: ${read_k}, into: %k.rows, size: %E, key: %first_key, count: %keys)
    expand attention/steps.ll#read_keys(x: v, read: ${read_v}, into: %v.rows, size: %F, key: %first_key, count: %keys)
    expand attention/steps.ll#score(into: %scores, k_rows: %k.rows)

    call void @clear_lines(ptr %slopes, i64 64)
    if ${has_dmask} {
      %dmask.head = call %matrix @locate(i64 %head, ${dmask})
      call void ${read_dmask}(ptr %stage, i64 64, %matrix %dmask.head, i64 %first_query, i64 %first_key, i64 %queries, i64 %keys, ${real} 1.0)
      call void @transpose(ptr %slopes, i64 ${line_pitch}, ptr %stage, i64 64, i64 %queries, i64 %keys)
    }
    if ${has_dq} {
      call void @add_score(ptr %slopes, ptr %k.rows, ptr %dq.lines, i64 %keys, i64 %queries, i64 %E, ptr null)
    }
    if ${has_dk} {
      %dk.head = call %matrix @locate(i64 %head, ${dk})
      expand attention/steps.ll#read_keys(x: dk, read: ${read_dk}, into: %k.rows, size: %E, key: %first_key, count: %keys)
      call void @add_score(ptr %slopes, ptr %k.rows, ptr %q.lines, i64 %keys, i64 %queries, i64 %E, ptr null)
    }

    expand attention/steps.ll#draw(key: %first_key, count: %keys)
    call void @raise_peaks(ptr %state, ptr %scores, i64 %keys, i64 %queries)
    call void @weigh_tangents(ptr %state, ptr %scores, ptr %slopes, ptr %bits, i64 %keys, i64 %queries)
    call void @fade_and_gather(ptr %out.lines, ptr %v.rows, ptr %scores, i64 %F, i64 %queries, i64 %keys, ptr %state)
    call void @fade_and_gather(ptr %dout.lines, ptr %v.rows, ptr %slopes, i64 %F, i64 %queries, i64 %keys, ptr %state)
    if ${has_dv} {
      %dv.head = call %matrix @locate(i64 %head, ${dv})
      expand attention/steps.ll#read_keys(x: dv, read: ${read_dv}, into: %v.rows, size: %F, key: %first_key, count: %keys)
      call void @gather(ptr %dout.lines, ptr %v.rows, ptr %scores, i64 %F, i64 %queries, i64 %keys, ptr null)
    }
  }
  call void @center(ptr %dout.lines, ptr %out.lines, ptr %state, i64 %F, i64 %queries)
  call void @normalize(ptr %dout.lines, ptr %state, i64 %F, i64 %queries)
  expand attention/steps.ll#write_queries(x: dout, write: ${write_dout}, size: %F, factor: %gain.value)
  ret void
}

expand attention/product.ll#score(function: score, adds: false)
expand attention/product.ll#score(function: add_score, adds: true)
expand attention/product.ll#gather(function: fade_and_gather, fades: true)
expand attention/product.ll#gather(function: gather, fades: false)
expand attention/softmax.ll#peaks()
expand attention/softmax.ll#tangent()
expand attention/softmax.ll#normalize()
expand attention/steps.ll#functions()
${transfers}
