${comment}

define void @kernel(i64 %first_tile, i64 %last_tile, ptr %words, ptr %scratch) nounwind "probe-stack"="inline-asm" {
launch:
  ${launch}
  ${tiles}
  ret void
}
${helpers}
