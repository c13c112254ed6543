%${name}.exists = icmp slt i64 ${begin}, ${end}
br i1 %${name}.exists, label %${name}.body, label %${name}.done
${name}.body:
  ${body}
  br label %${name}.done
${name}.done:
