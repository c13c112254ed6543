  br label %totals

totals:
  %total_column = phi i64 [ ${column_begin}, %rows.end ], [ %next_total, %totals ]
  ${totals}
  %next_total = add i64 %total_column, ${lanes}
  %more_totals = icmp slt i64 %next_total, ${column_end}
  br i1 %more_totals, label %totals, label %totals.end

totals.end:
