;; What the shorthand `if %condition { ... } else { ... }` stands for in the other templates. Filled
;; by src/jit/cpu/writer.cpp.
br i1 ${condition}, label %${label}.then, label %${label}.else
${label}.then:
  ${then}
  br label %${label}.end
${label}.else:
  ${otherwise}
  br label %${label}.end
${label}.end:
