#pragma unroll ${unroll}
for (u32 step = 0; step < ${steps}; ++step) {
  const u32 across = ${first} + 256 * step;
  if (across >= width) continue;
  [[maybe_unused]] const ${index} column = ${column_begin} + ${index}(across);
  [[maybe_unused]] const u32 count = ${count};
  ${elements}
}
