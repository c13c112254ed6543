;; The frame around an operation's own skeleton. Filled by src/jit/cpu/custom.cpp.

;; #kernel
;; The entry point is that of every kernel. A number that is compiled in reaches @run_tile as a
;; constant, and is folded when that is inlined.
${comment}

define void @kernel(i64 %first_tile, i64 %last_tile, ptr %words, ptr %scratch) nounwind "probe-stack"="inline-asm" {
launch:
  ${launch_words}
  for %tile from %first_tile to %last_tile by 1 {
    call void @run_tile(i64 %tile, ptr %scratch, ${arguments}) alwaysinline
  }
  ret void
}

${skeleton}               ;; It defines @run_tile.
${functions}              ;; #function
${helpers}

;; #function
;; Arithmetic from the kernel IR, for the skeleton to call.
define internal ${type} @${name}(${parameters}) alwaysinline nounwind {
  ${body}
}
