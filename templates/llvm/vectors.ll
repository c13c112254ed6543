;; Vectors that are made from scalars, or from registers.

;; #splat
${name}.one = insertelement <${lanes} x ${type}> poison, ${type} ${scalar}, i64 0
${name} = shufflevector <${lanes} x ${type}> ${name}.one, <${lanes} x ${type}> poison, <${lanes} x i32> zeroinitializer

;; #take_register
;; The part of a wider vector that starts at lane ${first}.
${name} = call ${register} @llvm.vector.extract.${register_suffix}.${vector_suffix}(${vector} ${whole}, i64 ${first})

;; #put_register
${name} = call ${vector} @llvm.vector.insert.${vector_suffix}.${register_suffix}(${vector} ${whole}, ${register} ${part}, i64 ${first})

;; #ramp
;; start + step * column, for the column of each lane.
${name}.skipped = mul i64 ${column}, ${step}
${name}.first = add i64 ${name}.skipped, ${start}
${name}.firsts = expand vectors.ll#splat(type: i64, scalar: ${name}.first)
${name}.steps = mul <${lanes} x i64> ${steps}, ${i64_lane_numbers}
${name} = add <${lanes} x i64> ${name}.firsts, ${name}.steps

;; #active_lanes
;; Whether each lane, counted from ${first}, comes before ${end}.
${name}.left = sub i64 ${end}, ${first}
${name}.count = trunc i64 ${name}.left to i32
${name}.counts = expand vectors.ll#splat(type: i32, scalar: ${name}.count)
${name} = icmp sgt <${lanes} x i32> ${name}.counts, ${i32_lane_numbers}

;; #row_in_each_lane
;; The row numbers of a group or a band, one in each lane. Lanes past the end repeat the last row,
;; so that they need no mask.
${first}.last = sub i64 ${first}.end, 1
${first}.lasts = expand vectors.ll#splat(type: i64, scalar: ${first}.last)
${first}.firsts = expand vectors.ll#splat(type: i64, scalar: ${first})
${first}.rows = add <${lanes} x i64> ${first}.firsts, ${i64_lane_numbers}
${row} = call <${lanes} x i64> @llvm.smin.v${lanes}i64(<${lanes} x i64> ${first}.rows, <${lanes} x i64> ${first}.lasts)
