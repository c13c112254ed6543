;; The gradients, from the operands and the result's cotangent alone.
;;
;; #by_groups computes all the gradients. If there are too few groups to keep the threads busy,
;; #by_queries and #by_keys divide the work instead. Both ways take the same steps on each block,
;; and add the blocks up in the same order, so they give the same bits.

;; #by_groups
expand attention/steps.ll#declarations()

define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  ${areas}
  %group = add i64 %tile, 0
  %span.first = add i64 0, 0
  %span.end = add i64 %S, 0
  expand attention/backward.ll#open_span_of_keys()
  for %head from %first_head to %end_head by 1 {
    expand attention/steps.ll#locate_head()
    for %first_query from 0 to %L by ${block} {
      expand attention/backward.ll#block_of_queries(holds_keys: true)
    }
  }
  expand attention/backward.ll#close_span_of_keys()
  ret void
}

expand attention/backward.ll#functions()
${transfers}

;; #by_queries
;; The gradients of q and the mask, and the softmax's final state for #by_keys.
expand attention/steps.ll#declarations()

define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  ${areas}
  %head = udiv i64 %tile, %spans
  expand attention/steps.ll#span_of_queries()
  expand attention/steps.ll#locate_group()
  expand attention/steps.ll#locate_head()
  %first_query = add i64 %span.first, 0
  expand attention/backward.ll#block_of_queries(holds_keys: false)
  if ${has_states} {
    %states.head = call %matrix @locate(i64 %head, ${states})
    call void ${write_states}(%matrix %states.head, i64 0, i64 %first_query, ptr %state, i64 ${line_pitch}, i64 3, i64 %queries, ${real} 1.0)
  }
  ret void
}

expand attention/backward.ll#functions()
${transfers}

;; #by_keys
;; The gradients of k and v.
expand attention/steps.ll#declarations()

define internal void @run_tile(i64 %tile, ptr %scratch, ${parameters}) {
  ${areas}
  %group = udiv i64 %tile, %spans
  %span = urem i64 %tile, %spans
  %span.first = mul i64 %span, %span_size
  %span.limit = add i64 %span.first, %span_size
  %span.end = call i64 @llvm.smin.i64(i64 %span.limit, i64 %S)
  expand attention/backward.ll#open_span_of_keys()
  for %head from %first_head to %end_head by 1 {
    expand attention/steps.ll#locate_head()
    %states.head = call %matrix @locate(i64 %head, ${states})
    for %first_query from 0 to %L by ${block} {
      %seen = call i64 @keys_seen(i64 %first_query, i64 %diagonal.value, i64 %span.end)
      %sees_span = icmp sgt i64 %seen, %span.first
      if %sees_span {
        expand attention/backward.ll#read_block_of_queries()
        call void @start_softmax(ptr %state)
        call void ${read_states}(ptr %state, i64 ${line_pitch}, %matrix %states.head, i64 0, i64 %first_query, i64 3, i64 %queries, ${real} 1.0)
        for %first_key from %span.first to %seen by 64 {
          %keys = call i64 @count(i64 %first_key, i64 %S, i64 64)
          %place = sub i64 %first_key, %span.first
          %k.block = getelementptr ${row}, ptr %k.rows, i64 %place
          %v.block = getelementptr ${row}, ptr %v.rows, i64 %place
          expand attention/steps.ll#score(into: %scores, k_rows: %k.block)
          call void @score(ptr %slopes, ptr %v.block, ptr %dout.lines, i64 %keys, i64 %queries, i64 %F, ptr null)
          expand attention/steps.ll#draw(key: %first_key, count: %keys)
          ; The softmax's state is final already, so this block's sums go to a spare state.
          call void @weigh_cotangents(ptr %state, ptr %spare_state, ptr %scores, ptr %slopes, ptr %bits, i64 %keys, i64 %queries)
          call void @differentiate(ptr %state, ptr %scores, ptr %slopes, i64 %keys, i64 %queries)
          expand attention/backward.ll#add_to_keys(weights: %scores, gradients: %slopes, count: %keys)
        }
      }
    }
  }
  expand attention/backward.ll#close_span_of_keys()
  ret void
}

expand attention/backward.ll#functions()
${transfers}

;; #block_of_queries
;; Three passes over the keys. From pass to pass, %scores and %slopes keep a line for every key. A
;; slope is the cotangent of a weight.
expand attention/backward.ll#read_block_of_queries()
call void @start_softmax(ptr %state)
%seen = call i64 @keys_seen(i64 %first_query, i64 %diagonal.value, i64 %S)

; Pass 1: the scores, and their peaks.
for %first_key from 0 to %seen by 64 {
  %keys = call i64 @count(i64 %first_key, i64 %S, i64 64)
  %scores.block = getelementptr ${line}, ptr %scores, i64 %first_key
  %k.block = expand attention/backward.ll#rows_of_block(x: k, read: ${read_k}, size: %E, key: %first_key, count: %keys)
  expand attention/steps.ll#score(into: %scores.block, k_rows: %k.block)
  call void @raise_peaks(ptr %state, ptr %scores.block, i64 %keys, i64 %queries)
}

; Pass 2: the weights and their cotangents, and the sums over both.
for %first_weighed from 0 to %seen by 64 {
  %weighed = call i64 @count(i64 %first_weighed, i64 %S, i64 64)
  %weights.block = getelementptr ${line}, ptr %scores, i64 %first_weighed
  %slopes.block = getelementptr ${line}, ptr %slopes, i64 %first_weighed
  %v.block = expand attention/backward.ll#rows_of_block(x: v, read: ${read_v}, size: %F, key: %first_weighed, count: %weighed)
  call void @score(ptr %slopes.block, ptr %v.block, ptr %dout.lines, i64 %weighed, i64 %queries, i64 %F, ptr null)
  expand attention/steps.ll#draw(key: %first_weighed, count: %weighed)
  call void @weigh_cotangents(ptr %state, ptr %state, ptr %weights.block, ptr %slopes.block, ptr %bits, i64 %weighed, i64 %queries)
}

; Pass 3: the scores' gradient, and the gradients that follow from it.
if ${has_dq} {
  call void @clear_lines(ptr %dq.lines, i64 %E)
}
if ${has_dmask} {
  %dmask.head = call %matrix @locate(i64 %head, ${dmask})
}
for %place from 0 to %seen by 64 {
  %placed = call i64 @count(i64 %place, i64 %S, i64 64)
  %kept.block = getelementptr ${line}, ptr %scores, i64 %place
  %gradients.block = getelementptr ${line}, ptr %slopes, i64 %place
  call void @differentiate(ptr %state, ptr %kept.block, ptr %gradients.block, i64 %placed, i64 %queries)
  if ${holds_keys} {
    expand attention/backward.ll#add_to_keys(weights: %kept.block, gradients: %gradients.block, count: %placed)
  }
  if ${has_dq} {
    %k.again = expand attention/backward.ll#rows_of_block(x: k, read: ${read_k}, size: %E, key: %place, count: %placed)
    call void @gather(ptr %dq.lines, ptr %k.again, ptr %gradients.block, i64 %E, i64 %queries, i64 %placed, ptr null)
  }
  if ${has_dmask} {
    call void @transpose(ptr %stage, i64 64, ptr %gradients.block, i64 ${line_pitch}, i64 %placed, i64 %queries)
    call void ${write_dmask}(%matrix %dmask.head, i64 %first_query, i64 %place, ptr %stage, i64 64, i64 %queries, i64 %placed, ${real} 1.0)
  }
}
if ${has_dmask} {
  call void @clear_lines(ptr %slopes, i64 64)
  for %first_hidden from %seen to %S by 64 {
    %hidden = call i64 @count(i64 %first_hidden, i64 %S, i64 64)
    call void ${write_dmask}(%matrix %dmask.head, i64 %first_query, i64 %first_hidden, ptr %slopes, i64 0, i64 %queries, i64 %hidden, ${real} 1.0)
  }
}
if ${has_dq} {
  %dq.head = call %matrix @locate(i64 %head, ${dq})
  expand attention/steps.ll#write_queries(x: dq, write: ${write_dq}, size: %E, factor: %scale.value)
}

;; #read_block_of_queries
%queries = call i64 @count(i64 %first_query, i64 %L, i64 ${block})
%dout.head = call %matrix @locate(i64 %head, ${dout})
expand attention/steps.ll#read_queries(x: q, read: ${read_q}, rows: %q.rows, size: %E, factor: %scale.value)
expand attention/steps.ll#read_queries(x: dout, read: ${read_dout}, rows: %dout.rows, size: %F, factor: %gain.value)

;; #rows_of_block
;; The rows of ${x}, which is k or v, for ${count} keys from ${key} on.
if ${holds_keys} {
  ${name} = getelementptr ${row}, ptr %${x}.rows, i64 ${key}
} else {
  ${name} = getelementptr ${row}, ptr %${x}.rows, i64 0
  expand attention/steps.ll#read_keys(into: ${name})
}

;; #add_to_keys
;; Adds a block's share to the rows of dk and dv from %place on.
if ${has_dv} {
  %dv.block = getelementptr ${row}, ptr %dv.rows, i64 %place
  call void @scatter(ptr %dv.block, ptr ${weights}, ptr %dout.rows, i64 ${count}, i64 %F, i64 %queries, ptr null)
}
if ${has_dk} {
  %dk.block = getelementptr ${row}, ptr %dk.rows, i64 %place
  call void @scatter(ptr %dk.block, ptr ${gradients}, ptr %q.rows, i64 ${count}, i64 %E, i64 %queries, ptr null)
}

;; #open_span_of_keys
%first_head = mul i64 %group, %heads_in_group
%end_head = add i64 %first_head, %heads_in_group
%span.keys = sub i64 %span.end, %span.first
%k.head = call %matrix @locate(i64 %first_head, ${k})
%v.head = call %matrix @locate(i64 %first_head, ${v})
expand attention/steps.ll#read_keys(x: k, read: ${read_k}, into: %k.rows, size: %E, key: %span.first, count: %span.keys)
expand attention/steps.ll#read_keys(x: v, read: ${read_v}, into: %v.rows, size: %F, key: %span.first, count: %span.keys)
if ${has_dk} {
  call void @clear_rows(ptr %dk.rows, i64 %span.keys, i64 4)
}
if ${has_dv} {
  call void @clear_rows(ptr %dv.rows, i64 %span.keys, i64 4)
}

;; #close_span_of_keys
if ${has_dk} {
  %dk.head = call %matrix @locate(i64 %first_head, ${dk})
  call void ${write_dk}(%matrix %dk.head, i64 %span.first, i64 0, ptr %dk.rows, i64 ${row_pitch}, i64 %span.keys, i64 %E, ${real} 1.0)
}
if ${has_dv} {
  %dv.head = call %matrix @locate(i64 %first_head, ${dv})
  call void ${write_dv}(%matrix %dv.head, i64 %span.first, i64 0, ptr %dv.rows, i64 ${row_pitch}, i64 %span.keys, i64 %F, ${real} 1.0)
}

;; #functions
expand attention/product.ll#score(function: score, adds: false)
expand attention/product.ll#gather(function: gather, fades: false)
expand attention/product.ll#scatter(function: scatter)
expand attention/softmax.ll#peaks()
expand attention/softmax.ll#backward()
expand attention/steps.ll#functions()
