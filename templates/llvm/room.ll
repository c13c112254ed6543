;; A kernel's large arrays. Filled by src/jit/cpu/room.cpp.

;; #on_stack
${name} = alloca [${bytes} x i8], align 64

;; #in_scratch
${name} = getelementptr i8, ptr %scratch, i64 ${offset}
