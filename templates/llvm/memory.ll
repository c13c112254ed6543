;; Loads and stores of the kernel's buffers: first an address, and then an access. A caller's memory
;; may have any alignment, so every access has `align 1`. Filled by src/jit/cpu/memory.cpp.

;; #launch_word
${name}.word = getelementptr i64, ptr %words, i64 ${word}
${name} = load ${type}, ptr ${name}.word

;; #address
;; One address for a scalar offset, or one in each lane for a vector of offsets.
${name}.address = getelementptr ${type}, ptr ${buffer}, ${offset}

;; #address_of_run
;; Consecutive columns are consecutive elements.
${name}.row = getelementptr ${type}, ptr ${buffer}, i64 ${start}
${name}.address = getelementptr ${type}, ptr ${name}.row, i64 ${column}

;; #address_of_bits
;; A packed mask has eight columns in a byte.
${name}.row = getelementptr i8, ptr ${buffer}, i64 ${start}
${name}.byte = lshr i64 ${column}, 3
${name}.address = getelementptr i8, ptr ${name}.row, i64 ${name}.byte

;; #active_bytes
;; A byte is touched if the lane of its first bit is active.
${name}.active = shufflevector <${lanes} x i1> ${active}, <${lanes} x i1> poison, ${first_bits}

;; #load
${value} = load ${vector}, ptr ${address}, align 1

;; #masked_load
${value} = call ${vector} @llvm.masked.load.${suffix}.p0(ptr ${address}, i32 1, <${count} x i1> ${mask}, ${vector} zeroinitializer)

;; #gather
${value} = call ${vector} @llvm.masked.gather.${suffix}.v${count}p0(<${count} x ptr> ${address}, i32 1, <${count} x i1> ${mask}, ${vector} zeroinitializer)

;; #store
store ${vector} ${value}, ptr ${address}, align 1

;; #masked_store
call void @llvm.masked.store.${suffix}.p0(${vector} ${value}, ptr ${address}, i32 1, <${count} x i1> ${mask})

;; #masked_store_unless_full
;; Without mask registers, a masked store takes many times as long as a branch and a plain store.
${address}.active = bitcast <${count} x i1> ${mask} to i${count}
${address}.is_full = icmp eq i${count} ${address}.active, -1
if ${address}.is_full {
  expand memory.ll#store()
} else {
  expand memory.ll#masked_store()
}

;; #scatter
call void @llvm.masked.scatter.${suffix}.v${count}p0(${vector} ${value}, <${count} x ptr> ${address}, i32 1, <${count} x i1> ${mask})


;; The remaining parts are for columns whose stride, ${step}, is -1 or 2.

;; #first_column
${name}.along = mul i64 ${column}, ${step}
${name}.offset = add i64 ${start}, ${name}.along
${name}.first = getelementptr ${type}, ptr ${buffer}, i64 ${name}.offset

;; #load_backwards
expand memory.ll#first_column()
${name}.address = getelementptr ${type}, ptr ${name}.first, i64 -${last}
${name}.run = load ${vector}, ptr ${name}.address, align 1
${name} = shufflevector ${vector} ${name}.run, ${vector} poison, ${backwards}

;; #store_backwards
expand memory.ll#first_column()
${name}.address = getelementptr ${type}, ptr ${name}.first, i64 -${last}
${name}.run = shufflevector ${vector} ${value}, ${vector} poison, ${backwards}
store ${vector} ${name}.run, ptr ${name}.address, align 1

;; #load_alternate
;; The elements between the columns are read too, and dropped.
expand memory.ll#first_column()
${name}.middle = getelementptr ${type}, ptr ${name}.first, i64 ${last}
${name}.front = load ${vector}, ptr ${name}.first, align 1
${name}.back = load ${vector}, ptr ${name}.middle, align 1
${name} = shufflevector ${vector} ${name}.front, ${vector} ${name}.back, ${alternate}

;; #store_lane
;; Follows #first_column. The elements between the columns must not be written, so each lane is
;; stored separately.
${name}.lane${lane} = extractelement ${vector} ${value}, i64 ${lane}
${name}.address${lane} = getelementptr ${type}, ptr ${name}.first, i64 ${distance}
store ${type} ${name}.lane${lane}, ptr ${name}.address${lane}, align 1
