;; The two ways to combine values: a sum and a maximum. A slot ${combine} in another template names
;; one of these parts. src/jit/cpu/arithmetic.cpp chooses among them, and prints any operation that
;; is a single LLVM instruction without a template.

;; #combine
${name} = expand ${combine}()

;; #add
${name} = ${add} ${vector} ${a}, ${b}

;; #integer_maximum
${name}.less = ${less} ${vector} ${a}, ${b}
${name} = select ${flags} ${name}.less, ${vector} ${b}, ${vector} ${a}

;; #float_maximum
;; The result is NaN if either operand is. A NaN in ${a} survives the first select, so only ${b} is
;; tested, and that test does not have to wait for ${a}.
${name}.less = fcmp olt ${vector} ${a}, ${b}
${name}.larger = select ${flags} ${name}.less, ${vector} ${b}, ${vector} ${a}
${name}.nan = fcmp uno ${vector} ${b}, ${b}
${name} = select ${flags} ${name}.nan, ${vector} ${b}, ${vector} ${name}.larger
