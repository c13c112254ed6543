${tile}
const u32 height = u32(${row_end} - ${row_begin});
const u32 width = u32(${column_end} - ${column_begin});
