;; A result that is too large for the caches is written with non-temporal stores. The processor then
;; need not read each cache line before it overwrites it. Filled by src/jit/cpu/streaming.cpp.

;; #decide
;; Non-temporal stores pay off only if they fill whole cache lines that no load has just fetched.
${buffer}.number = ptrtoint ptr ${buffer} to i64
${buffer}.in_line = and i64 ${buffer}.number, ${last_in_line}
${buffer}.streams0 = icmp eq i64 ${buffer}.in_line, 0
${inputs}                 ;; #is_apart for each

;; #is_apart
${name}.is_apart = icmp ne ptr ${buffer}, ${input}
${name} = and i1 ${so_far}, ${name}.is_apart

;; #store
expand memory.ll#address_of_run()
if ${streams} {
  store ${vector} ${value}, ptr ${name}.address, align ${alignment}, !nontemporal !{i32 1}
} else {
  ${name}.ahead = getelementptr i8, ptr ${name}.address, i64 ${bytes_ahead}
  call void @llvm.prefetch.p0(ptr ${name}.ahead, i32 0, i32 3, i32 1)
  expand memory.ll#store(address: ${name}.address)
}

;; #finish
;; Without a fence, another thread could see that these tiles are done before it sees their
;; non-temporal stores.
call void @llvm.x86.sse.sfence()
