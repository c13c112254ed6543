%${name}.address = getelementptr i64, ptr %words, i64 ${word}
%${name} = load ${type}, ptr %${name}.address
