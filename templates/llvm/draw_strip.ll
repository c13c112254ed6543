${run}.first = add i64 ${start}, %strip
${run}.block = lshr i64 ${run}.first, 3
${run}.counter = add i64 ${offset}, ${run}.block
${run}.skip = and i64 ${start}, 7
${run}.phase = trunc i64 ${run}.skip to i32
${run}.origin = sub i64 %strip, ${run}.skip
${run}.count = sub i64 %strip_end, ${run}.origin
call void ${draw}(ptr ${run}.bits, i64 ${run}.count, i64 ${seed}, i64 ${run}.counter, i64 ${threshold})
