;; The steps that all the skeletons share. They use the names that README.md lists.

;; #declarations
; One head of a buffer: its address, and the bytes between its rows and between its columns.
%matrix = type { ptr, i64, i64 }

;; #span_of_queries
;; A head's last span comes first, since under a causal mask it has the most work.
%span.number = urem i64 %tile, %spans
%span.from_end = sub i64 %spans, %span.number
%span.limit = mul i64 %span.from_end, %span_size
%span.first = sub i64 %span.limit, %span_size
%span.end = call i64 @llvm.smin.i64(i64 %span.limit, i64 %L)
%span.last = sub i64 %span.end, 1

;; #locate_group
%k.head = call %matrix @locate(i64 %head, ${k})
%v.head = call %matrix @locate(i64 %head, ${v})

;; #locate_head
%q.head = call %matrix @locate(i64 %head, ${q})
%key.head = call %matrix @locate(i64 %head, ${key})
%threshold.value = expand attention/steps.ll#number(type: i64, buffer: ${threshold})
%start.value = expand attention/steps.ll#number(type: i64, buffer: ${start})
%diagonal.value = expand attention/steps.ll#number(type: i64, buffer: ${diagonal})
%scale.value = expand attention/steps.ll#number(type: ${real}, buffer: ${scale})
%gain.value = expand attention/steps.ll#number(type: ${real}, buffer: ${gain})
%stream.head = call i64 @offset(i64 %head, ${stream})
%stream.first = add i64 %start.value, %stream.head

;; #number
${name}.head = call %matrix @locate(i64 %head, ${buffer})
${name}.address = extractvalue %matrix ${name}.head, 0
${name} = load ${type}, ptr ${name}.address, align 1

;; #read_keys
;; Copies ${count} rows of ${x}, from row ${key} on, to ${into}.
call void @pad_rows(ptr ${into}, i64 ${count}, i64 4)
call void ${read}(ptr ${into}, i64 ${row_pitch}, %matrix %${x}.head, i64 ${key}, i64 0, i64 ${count}, i64 ${size}, ${real} 1.0)

;; #read_queries
;; Copies the block's rows of ${x}, times ${factor}, to ${rows}, and transposes them into lines.
call void @pad_rows(ptr ${rows}, i64 %queries, i64 ${block})
call void ${read}(ptr ${rows}, i64 ${row_pitch}, %matrix %${x}.head, i64 %first_query, i64 0, i64 %queries, i64 ${size}, ${real} ${factor})
call void @transpose(ptr %${x}.lines, i64 ${line_pitch}, ptr ${rows}, i64 ${row_pitch}, i64 ${block}, i64 ${size})

;; #write_queries
;; The reverse of #read_queries.
call void @transpose(ptr %stage, i64 ${row_pitch}, ptr %${x}.lines, i64 ${line_pitch}, i64 ${size}, i64 %queries)
call void ${write}(%matrix %${x}.head, i64 %first_query, i64 0, ptr %stage, i64 ${row_pitch}, i64 %queries, i64 ${size}, ${real} ${factor})

;; #score
;; The block's scores, with minus infinity for those that are hidden.
call void @score(ptr ${into}, ptr ${k_rows}, ptr %q.lines, i64 %keys, i64 %queries, i64 %E, ptr null)
if ${has_mask} {
  %mask.head = call %matrix @locate(i64 %head, ${mask})
  call void @apply_mask(ptr ${into}, ptr %stage, ptr %mask.lines, %matrix %mask.head, i64 %first_query, i64 %first_key, i64 %queries, i64 %keys)
}
%last_seen = add i64 %first_query, %diagonal.value
%lead = sub i64 %last_seen, %first_key
call void @hide_future(ptr ${into}, i64 %lead, i64 %keys, i64 %queries)

;; #draw
;; Draws the dropout mask into %bits, for ${count} keys from ${key} on.
%stream.skipped = mul i64 %first_query, %stream.row
%stream.query = add i64 %stream.first, %stream.skipped
%stream.block = add i64 %stream.query, ${key}
call void @draw(ptr %bits, %matrix %key.head, i64 %threshold.value, i64 %stream.block, i64 %stream.row, i64 ${count}, i64 %queries)

;; #functions

define internal %matrix @locate(i64 %head, ptr %buffer, ${axes}, i64 %row, i64 %column) alwaysinline nounwind {
  %offset = call i64 @offset(i64 %head, ${axes})
  %address = getelementptr i8, ptr %buffer, i64 %offset
  %placed = insertvalue %matrix poison, ptr %address, 0
  %with_rows = insertvalue %matrix %placed, i64 %row, 1
  %whole = insertvalue %matrix %with_rows, i64 %column, 2
  ret %matrix %whole
}

; The number of queries or keys in the block that starts at %first, which is at most %size.
define internal i64 @count(i64 %first, i64 %end, i64 %size) alwaysinline nounwind {
  %left = sub i64 %end, %first
  %count = call i64 @llvm.smin.i64(i64 %left, i64 %size)
  ret i64 %count
}

define internal ${panel} @get(ptr %lines, i64 %line, i64 %query) alwaysinline nounwind {
  %address = getelementptr ${line}, ptr %lines, i64 %line, i64 %query
  %panel = load ${panel}, ptr %address, align 16
  ret ${panel} %panel
}

define internal void @put(ptr %lines, i64 %line, i64 %query, ${panel} %panel) alwaysinline nounwind {
  %address = getelementptr ${line}, ptr %lines, i64 %line, i64 %query
  store ${panel} %panel, ptr %address, align 16
  ret void
}

expand attention/masks.ll#causal()
if ${has_mask} {
  expand attention/masks.ll#given()
}
expand attention/masks.ll#dropout()
expand attention/transfer.ll#scratch()
