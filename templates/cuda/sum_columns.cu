if (team >= teams) return;
const ${index} tile = ${index}(team);
${tile}

for (u32 down = threadIdx.y; down < height; down += blockDim.y) {
  [[maybe_unused]] const ${index} row = ${row_begin} + ${index}(down);
  ${row}
  ${start_sums}
  for (u32 across = 8 * threadIdx.x; across < width; across += 8 * blockDim.x) {
    const ${index} column = ${column_begin} + ${index}(across);
    const u32 count = ${count};
    ${elements}
  }
  ${finish_sums}
  if (threadIdx.x == 0) {
    ${totals}
  }
}
