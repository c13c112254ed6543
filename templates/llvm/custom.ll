${comment}

define void @kernel(i64 %first_tile, i64 %last_tile, ptr %words, ptr %scratch) nounwind "probe-stack"="inline-asm" {
launch.enter:
  ${words}
  br label %tile.test
tile.test:
  %tile = phi i64 [ %first_tile, %launch.enter ], [ %tile.next, %tile.body ]
  %tile.more = icmp slt i64 %tile, %last_tile
  br i1 %tile.more, label %tile.body, label %tile.done
tile.body:
  call void @run_tile(i64 %tile, ptr %scratch, ${arguments}) alwaysinline
  %tile.next = add i64 %tile, 1
  br label %tile.test
tile.done:
  ret void
}

${skeleton}
${functions}
${helpers}
