if (team >= teams) return;
const ${index} tile = ${index}(team);
${tile}
${start}

for (u32 down = threadIdx.y; down < height; down += blockDim.y) {
  [[maybe_unused]] const ${index} row = ${row_begin} + ${index}(down);
  ${passes}
}
${finish}
