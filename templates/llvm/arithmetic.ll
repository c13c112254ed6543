;; The two ways to combine values. A slot ${combine} in another template names one of these parts.
;; src/jit/cpu/arithmetic.cpp chooses among them, and itself spells what is one LLVM instruction.

;; #combine
${name} = expand ${combine}()

;; #add
${name} = ${add} ${vector} ${a}, ${b}

;; #integer_maximum
${name}.less = ${less} ${vector} ${a}, ${b}
${name} = select ${flags} ${name}.less, ${vector} ${b}, ${vector} ${a}

;; #float_maximum
;; NaN if either is. A NaN in ${a} stays, and the test for one in ${b} need not wait for ${a}.
${name}.less = fcmp olt ${vector} ${a}, ${b}
${name}.larger = select ${flags} ${name}.less, ${vector} ${b}, ${vector} ${a}
${name}.nan = fcmp uno ${vector} ${b}, ${b}
${name} = select ${flags} ${name}.nan, ${vector} ${b}, ${vector} ${name}.larger
