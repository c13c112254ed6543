;; The steps of Philox4x32-10, which the helpers philox and philox_run share. Each 32-bit word is the
;; low half of a 64-bit lane, whose high half means nothing: a widening multiply then leaves both
;; halves of its product where the next round wants them.

;; #round
;; One round. It reads the words ${a} to ${d}, and defines ${name}.a to ${name}.d.
${name}.a.low = and ${i64} ${a}, splat (i64 u0xffffffff)
${name}.c.low = and ${i64} ${c}, splat (i64 u0xffffffff)
${name}.d = mul ${i64} ${name}.a.low, splat (i64 u0xd2511f53)
${name}.b = mul ${i64} ${name}.c.low, splat (i64 u0xcd9e8d57)
${name}.b.high = lshr ${i64} ${name}.b, splat (i64 32)
${name}.d.high = lshr ${i64} ${name}.d, splat (i64 32)
${name}.a.mix = xor ${i64} ${b}, ${key0}
${name}.c.mix = xor ${i64} ${d}, ${key1}
${name}.a = xor ${i64} ${name}.b.high, ${name}.a.mix
${name}.c = xor ${i64} ${name}.d.high, ${name}.c.mix

;; #return_block
;; Returns the four words of round ${last}, as the pair (w0 + 2^32 w1, w2 + 2^32 w3).
%w0 = and ${i64} ${last}.a, splat (i64 u0xffffffff)
%w1 = shl ${i64} ${last}.b, splat (i64 32)
%w2 = and ${i64} ${last}.c, splat (i64 u0xffffffff)
%w3 = shl ${i64} ${last}.d, splat (i64 32)
%first = or ${i64} %w0, %w1
%second = or ${i64} %w2, %w3
%half = insertvalue ${pair} poison, ${i64} %first, 0
%whole = insertvalue ${pair} %half, ${i64} %second, 1
ret ${pair} %whole

;; #schedule
;; Computes the two key words of each round from the scalar %seed. A round broadcasts them straight
;; from memory, which takes no arithmetic and ties up no register.
%keys = alloca [10 x <2 x i32>], align 64
%seeds = expand vectors.ll#splat(type: i64, scalar: %seed, lanes: 10)
%seed_words = bitcast <10 x i64> %seeds to <20 x i32>
%schedule = add <20 x i32> %seed_words, ${key_steps}
store <20 x i32> %schedule, ptr %keys, align 64

;; #load_key
${name}.address = getelementptr [2 x i32], ptr %keys, i64 ${round}, i64 ${word}
${name}.word = load i32, ptr ${name}.address, align 4
${name}.words = expand vectors.ll#splat(type: i32, scalar: ${name}.word, lanes: ${word_count})
${name} = bitcast ${words} ${name}.words to ${i64}

;; #decide
;; Turns each lane's Philox %block into a byte, with a bit set for each element that is kept.
%limit_words = bitcast ${i64} %thresholds to ${words}
%limits = shufflevector ${words} %limit_words, ${words} poison, ${low_words}
%front.pairs = extractvalue ${pair} %block, 0
%back.pairs = extractvalue ${pair} %block, 1
%front = bitcast ${i64} %front.pairs to ${words}
%back = bitcast ${i64} %back.pairs to ${words}
; An even element draws a word, and the odd one after it the same word with its halves swapped.
%front.swapped = call ${words} @llvm.fshl.v${word_count}i32(${words} %front, ${words} %front, ${words} splat (i32 16))
%back.swapped = call ${words} @llvm.fshl.v${word_count}i32(${words} %back, ${words} %back, ${words} splat (i32 16))
%keep0 = icmp uge ${words} %front, %limits
%keep1 = icmp uge ${words} %front.swapped, %limits
%keep4 = icmp uge ${words} %back, %limits
%keep5 = icmp uge ${words} %back.swapped, %limits
%bit0 = select ${flags} %keep0, ${words} splat (i32 1), ${words} zeroinitializer
%bit1 = select ${flags} %keep1, ${words} splat (i32 2), ${words} zeroinitializer
%bit4 = select ${flags} %keep4, ${words} splat (i32 16), ${words} zeroinitializer
%bit5 = select ${flags} %keep5, ${words} splat (i32 32), ${words} zeroinitializer
%bits01 = or ${words} %bit0, %bit1
%bits014 = or ${words} %bits01, %bit4
%halves = or ${words} %bits014, %bit5
; The high half of each lane holds bits 2, 3, 6 and 7.
%low = bitcast ${words} %halves to ${i64}
%high = lshr ${i64} %low, splat (i64 30)
%joined = or ${i64} %low, %high
; A threshold of 2^32 keeps nothing.
%keeps_any = icmp ult ${i64} %thresholds, splat (i64 4294967296)
%allowed = select ${i1} %keeps_any, ${i64} splat (i64 255), ${i64} zeroinitializer
${name} = and ${i64} %joined, %allowed

;; #next_blocks
;; Follows #schedule. Defines %block, with a Philox block in each lane. A lane's counter is %counter
;; + %done + its entry in ${numbers}.
%first_counter = add i64 %counter, %done
%first_counters = expand vectors.ll#splat(type: i64, scalar: %first_counter)
%counters = add ${i64} %first_counters, ${numbers}
%block = call ${pair} ${philox_run}(ptr %keys, ${i64} %counters, ${i64} ${domains})

;; #run_in_each_lane
;; The body of a function that writes the mask of %blocks blocks, from element %starts on. %bits is an
;; array of vectors, each of which holds 64 elements of every lane's run. ${draw_block} is one of the
;; two parts below.
%skipped = lshr ${i64} %starts, splat (i64 3)
%first_counters = add ${i64} %offsets, %skipped
br label %start
start:
br label %draw
draw:
%drawn = phi i64 [ 0, %start ], [ %next, %draw ]
%counters = phi ${i64} [ %first_counters, %start ], [ %next_counters, %draw ]
%earlier = phi ${i64} [ zeroinitializer, %start ], [ %latest, %draw ]
%block = expand ${draw_block}()
%kept = expand philox.ll#decide()
; Each new byte is shifted in at the top of the word. A word that is not yet full is shifted down
; before it is stored.
%latest = call ${i64} @llvm.fshr.v${lanes}i64(${i64} %kept, ${i64} %earlier, ${i64} splat (i64 8))
%filled = and i64 %drawn, 7
%missing = xor i64 %filled, 7
%gap = shl i64 %missing, 3
%gap.one = insertelement ${i64} poison, i64 %gap, i64 0
%gaps = shufflevector ${i64} %gap.one, ${i64} poison, ${i32} zeroinitializer
%moved = lshr ${i64} %latest, %gaps
%index = lshr i64 %drawn, 3
%address = getelementptr ${i64}, ptr %bits, i64 %index
store ${i64} %moved, ptr %address, align 16
%next_counters = add ${i64} %counters, splat (i64 1)
%next = add i64 %drawn, 1
%more = icmp slt i64 %next, %blocks
br i1 %more, label %draw, label %end
end:
ret void

;; #block_of_own_key
${name} = call ${pair} ${philox}(${i64} %seeds, ${i64} %counters, ${i64} splat (i64 1))

;; #block_of_one_key
${name} = call ${pair} ${philox_run}(ptr %keys, ${i64} %counters, ${i64} splat (i64 1))
