  %has_tail = icmp slt i64 %column, %strip_end
  br i1 %has_tail, label %tail.body, label %strip.end

tail.body:
  ${element}
