// The number of threads in a warp that share a row.
const u32 lanes = ${lanes};
const u32 lane = threadIdx.x & (lanes - 1);
${start}

for (u32 trip = 0; trip * ${rows_at_once} < height; ++trip) {
  const u32 down = trip * ${rows_at_once} + threadIdx.y;
  const bool busy = ${busy};
  [[maybe_unused]] const ${index} row = ${row_begin} + ${index}(busy ? down : 0);
  ${row}
  [[maybe_unused]] const bool wide = aligned && width % 8 == 0;
  ${passes}
}
