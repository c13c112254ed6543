// The team covers its tile's whole width. Each thread sums consecutive rows, whose number is a
// power of two.
const u32 across = 8 * threadIdx.x;
const bool busy = has_tile && across < width;
const ${index} column = ${column_begin} + ${index}(busy ? across : 0);
const u32 count = ${count};
[[maybe_unused]] const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
u32 trips = 1;
while (trips * blockDim.y < height) trips *= 2;
${start}
for (u32 trip = 0, down = trips * threadIdx.y; busy && trip < trips && down < height; ++trip, ++down) {
  [[maybe_unused]] const ${index} row = ${row_begin} + ${index}(down);
  ${row}
  [[maybe_unused]] const bool wide = aligned && count == 8;
  ${elements}
  [[maybe_unused]] const bool is_last = trip + 1 == trips || down + 1 == height;
  ${carry}
}
${finish}
if (busy && threadIdx.y == 0) {
  ${totals}
}
