;; The entry point and the helpers around a custom kernel's skeleton. Filled by
;; src/jit/cpu/custom.cpp.

;; #kernel
;; The entry point has the same signature as a fused kernel's. A number that is compiled in reaches
;; @run_tile as a constant, and is folded when @run_tile is inlined.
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
