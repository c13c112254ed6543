;; The arithmetic that takes a few lines. Filled by src/jit/cpu/arithmetic.cpp, which also spells
;; what takes one line. Whatever takes many is a function in helpers/.

;; #integer_maximum
${name}.less = ${less} ${type} ${a}, ${b}
${name} = select ${flags} ${name}.less, ${type} ${b}, ${type} ${a}

;; #float_maximum
;; NaN if either is. A NaN in ${a} stays, and the test for one in ${b} need not wait for ${a}.
${name}.less = fcmp olt ${type} ${a}, ${b}
${name}.larger = select ${flags} ${name}.less, ${type} ${b}, ${type} ${a}
${name}.nan = fcmp uno ${type} ${b}, ${b}
${name} = select ${flags} ${name}.nan, ${type} ${b}, ${type} ${name}.larger
