;; softmax(q k^T) v for a span of queries. Each block of keys is copied once for the whole span.
expand attention/steps.ll#declarations()

define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  ${areas}
  %head = udiv i64 %tile, %spans
  expand attention/steps.ll#span_of_queries()
  expand attention/steps.ll#locate_group()
  expand attention/steps.ll#locate_head()
  %out.head = call %matrix @locate(i64 %head, ${out})
  %span.seen = call i64 @keys_seen(i64 %span.last, i64 %diagonal.value, i64 %S)
  for %first_key from 0 to %span.seen by 64 {
    %keys = call i64 @count(i64 %first_key, i64 %S, i64 64)
    expand attention/steps.ll#read_keys(x: k, read: ${read_k}, into: %k.rows, size: %E, key: %first_key, count: %keys)
    expand attention/steps.ll#read_keys(x: v, read: ${read_v}, into: %v.rows, size: %F, key: %first_key, count: %keys)
    for %first_query from %span.first to %span.end by ${block} {
      %queries = call i64 @count(i64 %first_query, i64 %L, i64 ${block})
      %seen = call i64 @keys_seen(i64 %first_query, i64 %diagonal.value, i64 %S)
      %unseen = sub i64 %seen, %first_key
      %sees_block = icmp sgt i64 %unseen, 0
      if %sees_block {
        %skipped = sub i64 %first_query, %span.first
        %member = udiv i64 %skipped, ${block}
        %q.lines = getelementptr [${depth} x ${line}], ptr %span.q, i64 %member
        %out.lines = getelementptr [${depth} x ${line}], ptr %span.out, i64 %member
        %state = getelementptr [4 x ${line}], ptr %span.state, i64 %member
        %is_first = icmp eq i64 %first_key, 0
        if %is_first {
          expand attention/steps.ll#read_queries(x: q, read: ${read_q}, rows: %stage, size: %E, factor: %scale.value)
          call void @clear_lines(ptr %out.lines, i64 %F)
          call void @start_softmax(ptr %state)
        }
        expand attention/steps.ll#score(into: %scores, k_rows: %k.rows)
        expand attention/steps.ll#draw(key: %first_key, count: %keys)
        call void @raise_peaks(ptr %state, ptr %scores, i64 %keys, i64 %queries)
        call void @weigh(ptr %state, ptr %scores, ptr %bits, i64 %keys, i64 %queries)
        call void @fade_and_gather(ptr %out.lines, ptr %v.rows, ptr %scores, i64 %F, i64 %queries, i64 %keys, ptr %state)
        %is_last = icmp sle i64 %unseen, 64
        if %is_last {
          call void @normalize(ptr %out.lines, ptr %state, i64 %F, i64 %queries)
          expand attention/steps.ll#write_queries(x: out, write: ${write_out}, size: %F, factor: %gain.value)
        }
      }
    }
  }
  ret void
}

expand attention/product.ll#score(function: score, adds: false)
expand attention/product.ll#gather(function: fade_and_gather, fades: true)
expand attention/softmax.ll#peaks()
expand attention/softmax.ll#forward()
expand attention/softmax.ll#normalize()
expand attention/steps.ll#functions()
${transfers}
