;; What the shorthand `if %condition { ... } else { ... }` stands for in the other templates. Filled
;; by src/jit/cpu/writer.cpp.
br i1 %${condition}, label %${condition}.then, label %${condition}.else
${condition}.then:
  ${then}
  br label %${condition}.end
${condition}.else:
  ${otherwise}
  br label %${condition}.end
${condition}.end:
