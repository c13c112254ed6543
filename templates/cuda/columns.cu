// A team with no tile of its own still has to reach the barriers.
const ${index} tile = ${index}(team < teams ? team : 0);
${tile}

// The team is as wide as its tile. Each thread combines runs of eight rows.
const u32 across = 8 * threadIdx.x;
const bool busy = team < teams && across < width;
const ${index} column = ${column_begin} + ${index}(busy ? across : 0);
const u32 count = ${count};
${start}
for (u32 down = 8 * threadIdx.y; busy && down < height;
     down += down % 8 < 7 ? 1 : 8 * blockDim.y - 7) {
  [[maybe_unused]] const ${index} row = ${row_begin} + ${index}(down);
  ${row}
  ${elements}
}
${finish}
if (busy && threadIdx.y == 0) {
  ${totals}
}
