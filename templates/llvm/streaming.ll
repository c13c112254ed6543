;; A result that is too large for the caches is written past them. The processor then need not read
;; each line before it overwrites it. Filled by src/jit/cpu/streaming.cpp.

;; #decide
;; Such stores pay only if they fill whole cache lines, and if no load has just fetched those.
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
;; Those stores are not ordered with the one that tells another thread that these tiles are done.
call void @llvm.x86.sse.sfence()
