br label %${name}.enter
${name}.enter:
br label %${name}.test
${name}.test:
  %${name} = phi i64 [ ${begin}, %${name}.enter ], [ %${name}.next, %${name}.step ]
  %${name}.more = icmp slt i64 %${name}, ${end}
  br i1 %${name}.more, label %${name}.body, label %${name}.done
${name}.body:
  ${body}
  br label %${name}.step
${name}.step:
  %${name}.next = add i64 %${name}, ${step}
  br label %${name}.test
${name}.done:
