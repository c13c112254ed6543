// For this step's columns, the threads of row `owner` add up the terms of all the rows.
const u32 owner = step % ${height};
${hand_over}
if (threadIdx.y == owner && count > 0) {
  const bool is_last = (trip + 1) * ${height} >= height;
  ${take_over}
  if (is_last) {
    ${totals}
  }
}
