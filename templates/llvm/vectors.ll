;; Vectors that are made from scalars. Filled by src/jit/cpu/scope.cpp and vectors.cpp.

;; #splat
${name}.one = insertelement <${lanes} x ${type}> poison, ${type} ${scalar}, i64 0
${name} = shufflevector <${lanes} x ${type}> ${name}.one, <${lanes} x ${type}> poison, <${lanes} x i32> zeroinitializer

;; #ramp
;; start + step * column, for the column of each lane.
${name}.skipped = mul i64 ${column}, ${step}
${name}.first = add i64 ${name}.skipped, ${start}
${splat_first}            ;; ${name}.firsts
${name}.steps = mul <${lanes} x i64> ${steps}, ${lane_numbers}
${name} = add <${lanes} x i64> ${name}.firsts, ${name}.steps

;; #active_lanes
;; Whether each lane, counted from ${first}, comes before ${end}.
${name}.left = sub i64 ${end}, ${first}
${name}.count = trunc i64 ${name}.left to i32
${splat_count}            ;; ${name}.counts
${name} = icmp sgt <${lanes} x i32> ${name}.counts, ${lane_numbers}

;; #row_in_each_lane
;; The rows of a group or a band. Lanes past its end repeat its last row, so that they need no mask.
${first}.last = sub i64 ${first}.end, 1
${splat_last}             ;; ${first}.lasts
${splat_first}            ;; ${first}.firsts
${first}.rows = add <${lanes} x i64> ${first}.firsts, ${lane_numbers}
${row} = call <${lanes} x i64> @llvm.smin.v${lanes}i64(<${lanes} x i64> ${first}.rows, <${lanes} x i64> ${first}.lasts)
