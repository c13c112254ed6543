;; The work on a block between its matrix products. README.md names the lines of %state.

;; #peaks

; Peaks start at the lowest finite number. Minus infinity would give NaN if a query sees no key.
define internal void @start_softmax(ptr %state) alwaysinline nounwind {
  call void @clear_lines(ptr %state, i64 4)
  for %query from 0 to ${block} by ${width} {
    call void @put(ptr %state, i64 0, i64 %query, ${panel} splat (${real} ${lowest}))
  }
  ret void
}

define internal void @raise_peaks(ptr %state, ptr %scores, i64 %keys, i64 %queries) noinline nounwind {
  %peak = alloca ${panel}
  for %query from 0 to %queries by ${width} {
    %old = call ${panel} @get(ptr %state, i64 0, i64 %query)
    store ${panel} %old, ptr %peak
    for %key from 0 to %keys by 1 {
      %score = call ${panel} @get(ptr %scores, i64 %key, i64 %query)
      %before = load ${panel}, ptr %peak
      %is_higher = fcmp ogt ${panel} %score, %before
      %after = select ${flags} %is_higher, ${panel} %score, ${panel} %before
      store ${panel} %after, ptr %peak
    }
    %new = load ${panel}, ptr %peak
    %fade = call ${panel} @weight(${panel} %old, ${panel} %new)
    call void @put(ptr %state, i64 0, i64 %query, ${panel} %new)
    call void @put(ptr %state, i64 3, i64 %query, ${panel} %fade)
  }
  ret void
}

;; #forward

; Replaces each score by its weight, or by 0 if the weight is dropped. The total includes the
; dropped weights.
define internal void @weigh(ptr %state, ptr %scores, ptr %bits, i64 %keys, i64 %queries) noinline nounwind {
  %total = alloca ${panel}
  for %query from 0 to %queries by ${width} {
    %peak = call ${panel} @get(ptr %state, i64 0, i64 %query)
    store ${panel} zeroinitializer, ptr %total
    for %key from 0 to %keys by 1 {
      expand attention/softmax.ll#weight()
      %kept = select ${flags} %is_kept, ${panel} %weight, ${panel} zeroinitializer
      call void @put(ptr %scores, i64 %key, i64 %query, ${panel} %kept)
    }
    %fade = call ${panel} @get(ptr %state, i64 3, i64 %query)
    expand attention/softmax.ll#add_to_state(sum: %total, sums: %state, which: 1, fade: %fade)
  }
  ret void
}

;; #tangent

; Like @weigh, but also multiplies the scores' tangents, %slopes, by the kept weights.
define internal void @weigh_tangents(ptr %state, ptr %scores, ptr %slopes, ptr %bits, i64 %keys, i64 %queries) noinline nounwind {
  %total = alloca ${panel}
  %moment = alloca ${panel}
  for %query from 0 to %queries by ${width} {
    %peak = call ${panel} @get(ptr %state, i64 0, i64 %query)
    store ${panel} zeroinitializer, ptr %total
    store ${panel} zeroinitializer, ptr %moment
    for %key from 0 to %keys by 1 {
      expand attention/softmax.ll#weight()
      %slope = call ${panel} @get(ptr %slopes, i64 %key, i64 %query)
      expand attention/softmax.ll#add_to_moment(slope: %slope)
      %kept = select ${flags} %is_kept, ${panel} %weight, ${panel} zeroinitializer
      %kept_slope = fmul ${panel} %kept, %slope
      call void @put(ptr %scores, i64 %key, i64 %query, ${panel} %kept)
      call void @put(ptr %slopes, i64 %key, i64 %query, ${panel} %kept_slope)
    }
    %fade = call ${panel} @get(ptr %state, i64 3, i64 %query)
    expand attention/softmax.ll#add_to_state(sum: %total, sums: %state, which: 1, fade: %fade)
    expand attention/softmax.ll#add_to_state(sum: %moment, sums: %state, which: 2, fade: %fade)
  }
  ret void
}

; Subtracts %results * moment / total from %tangents. This is the term that comes from the tangent
; of the softmax's denominator.
define internal void @center(ptr %tangents, ptr %results, ptr %state, i64 %size, i64 %queries) noinline nounwind {
  for %query from 0 to %queries by ${width} {
    expand attention/softmax.ll#mean()
    for %element from 0 to %size by 1 {
      %tangent = call ${panel} @get(ptr %tangents, i64 %element, i64 %query)
      %result = call ${panel} @get(ptr %results, i64 %element, i64 %query)
      %loss = fmul ${panel} %result, %mean
      %centered = fsub ${panel} %tangent, %loss
      call void @put(ptr %tangents, i64 %element, i64 %query, ${panel} %centered)
    }
  }
  ret void
}

;; #normalize

define internal void @normalize(ptr %lines, ptr %state, i64 %size, i64 %queries) noinline nounwind {
  for %query from 0 to %queries by ${width} {
    %total = call ${panel} @get(ptr %state, i64 1, i64 %query)
    %share = call ${panel} @reciprocal(${panel} %total)
    for %element from 0 to %size by 1 {
      %sum = call ${panel} @get(ptr %lines, i64 %element, i64 %query)
      %mean = fmul ${panel} %sum, %share
      call void @put(ptr %lines, i64 %element, i64 %query, ${panel} %mean)
    }
  }
  ret void
}

;; #backward

; Given the final peaks, replaces each score by its weight, and adds to the total and the moment of
; %sums. A dropped weight gets a minus sign, and its cotangent in %slopes becomes 0.
define internal void @weigh_cotangents(ptr %state, ptr %sums, ptr %scores, ptr %slopes, ptr %bits, i64 %keys, i64 %queries) noinline nounwind {
  %total = alloca ${panel}
  %moment = alloca ${panel}
  for %query from 0 to %queries by ${width} {
    %peak = call ${panel} @get(ptr %state, i64 0, i64 %query)
    store ${panel} zeroinitializer, ptr %total
    store ${panel} zeroinitializer, ptr %moment
    for %key from 0 to %keys by 1 {
      expand attention/softmax.ll#weight()
      %slope = call ${panel} @get(ptr %slopes, i64 %key, i64 %query)
      ; A product, as in dropout: a NaN must not vanish just because it was dropped.
      %factor = select ${flags} %is_kept, ${panel} splat (${real} 1.0), ${panel} zeroinitializer
      %kept_slope = fmul ${panel} %slope, %factor
      expand attention/softmax.ll#add_to_moment(slope: %kept_slope)
      %dropped = fneg ${panel} %weight
      %marked = select ${flags} %is_kept, ${panel} %weight, ${panel} %dropped
      call void @put(ptr %scores, i64 %key, i64 %query, ${panel} %marked)
      call void @put(ptr %slopes, i64 %key, i64 %query, ${panel} %kept_slope)
    }
    expand attention/softmax.ll#add_to_state(sum: %total, sums: %sums, which: 1, fade: splat (${real} 1.0))
    expand attention/softmax.ll#add_to_state(sum: %moment, sums: %sums, which: 2, fade: splat (${real} 1.0))
  }
  ret void
}

; Given the final sums, turns %weights into the softmax with zeros where it is dropped, and %slopes
; into the scores' gradient.
define internal void @differentiate(ptr %state, ptr %weights, ptr %slopes, i64 %keys, i64 %queries) noinline nounwind {
  for %query from 0 to %queries by ${width} {
    expand attention/softmax.ll#mean()
    for %key from 0 to %keys by 1 {
      %weight = call ${panel} @get(ptr %weights, i64 %key, i64 %query)
      %slope = call ${panel} @get(ptr %slopes, i64 %key, i64 %query)
      %marked = fmul ${panel} %weight, %share
      %is_dropped = fcmp ogt ${panel} zeroinitializer, %marked
      %kept = select ${flags} %is_dropped, ${panel} zeroinitializer, ${panel} %marked
      %softmax = call ${panel} @llvm.fabs.v${width}${suffix}(${panel} %marked)
      %centered = fsub ${panel} %slope, %mean
      %gradient = fmul ${panel} %softmax, %centered
      call void @put(ptr %weights, i64 %key, i64 %query, ${panel} %kept)
      call void @put(ptr %slopes, i64 %key, i64 %query, ${panel} %gradient)
    }
  }
  ret void
}

;; #weight
;; Defines %weight and %is_kept for one key and a panel of queries, and adds the weight to %total.
%score = call ${panel} @get(ptr %scores, i64 %key, i64 %query)
%weight = call ${panel} @weight(${panel} %score, ${panel} %peak)
%is_kept = call ${flags} @is_kept(ptr %bits, i64 %key, i64 %query)
%total.before = load ${panel}, ptr %total
%total.after = fadd ${panel} %total.before, %weight
store ${panel} %total.after, ptr %total

;; #add_to_moment
%moment.before = load ${panel}, ptr %moment
%moment.after = call ${panel} @llvm.fma.v${width}${suffix}(${panel} %weight, ${panel} ${slope}, ${panel} %moment.before)
store ${panel} %moment.after, ptr %moment

;; #add_to_state
${sum}.block = load ${panel}, ptr ${sum}
${sum}.old = call ${panel} @get(ptr ${sums}, i64 ${which}, i64 %query)
${sum}.new = call ${panel} @llvm.fma.v${width}${suffix}(${panel} ${sum}.old, ${panel} ${fade}, ${panel} ${sum}.block)
call void @put(ptr ${sums}, i64 ${which}, i64 %query, ${panel} ${sum}.new)

;; #mean
;; Defines %share as 1 / total, and %mean as moment / total.
%total = call ${panel} @get(ptr %state, i64 1, i64 %query)
%moment = call ${panel} @get(ptr %state, i64 2, i64 %query)
%share = call ${panel} @reciprocal(${panel} %total)
%mean = fmul ${panel} %moment, %share
