${comment}

define void @kernel(i64 %first_tile, i64 %last_tile, ptr %words) nounwind "probe-stack"="inline-asm" {
launch:
  ${launch}
  br label %tile.begin

tile.begin:
  %tile = phi i64 [ %first_tile, %launch ], [ %next_tile, %tile.end ]
  ${tile}
  br label %row.begin

row.begin:
  %row = phi i64 [ ${row_begin}, %tile.begin ], [ %next_row, %row.end ]
  ${row}
  br label %strip.begin

strip.begin:
  %strip = phi i64 [ ${column_begin}, %row.begin ], [ %next_strip, %strip.end ]
  %next_strip = add i64 %strip, ${strip_columns}
  %strip_end = call i64 @llvm.smin.i64(i64 %next_strip, i64 ${column_end})
  %vectors_end = and i64 %strip_end, -${lanes}
  ${strip}
  br label %vector.test

vector.test:
  %column = phi i64 [ %strip, %strip.begin ], [ %next_column, %vector.body ]
  %more_vectors = icmp slt i64 %column, %vectors_end
  br i1 %more_vectors, label %vector.body, label %vector.end

vector.body:
  ${element}
  %next_column = add i64 %column, ${lanes}
  br label %vector.test

vector.end:
${tail}
  br label %strip.end

strip.end:
  %more_strips = icmp slt i64 %next_strip, ${column_end}
  br i1 %more_strips, label %strip.begin, label %row.end

row.end:
  ${row_totals}
  %next_row = add i64 %row, 1
  %more_rows = icmp slt i64 %next_row, ${row_end}
  br i1 %more_rows, label %row.begin, label %rows.end

rows.end:
${column_totals}
  br label %tile.end

tile.end:
  %next_tile = add i64 %tile, 1
  %more_tiles = icmp slt i64 %next_tile, %last_tile
  br i1 %more_tiles, label %tile.begin, label %done

done:
  ret void
}
${helpers}
