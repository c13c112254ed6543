;; What the shorthand `for %counter from begin to end by step { ... }` stands for in the other
;; templates. Filled by src/jit/cpu/writer.cpp.
;;
;; The body may hold loops of its own, so it does not know which basic block it starts or ends in.
;; The blocks .enter and .step give the phi two predecessors with known names.
br label %${counter}.enter
${counter}.enter:
br label %${counter}.test
${counter}.test:
  %${counter} = phi i64 [ ${begin}, %${counter}.enter ], [ %${counter}.next, %${counter}.step ]
  %${counter}.more = icmp slt i64 %${counter}, ${end}
  br i1 %${counter}.more, label %${counter}.body, label %${counter}.done
${counter}.body:
  ${body}
  br label %${counter}.step
${counter}.step:
  %${counter}.next = add i64 %${counter}, ${step}
  br label %${counter}.test
${counter}.done:
