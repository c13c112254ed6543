define internal ${float} @widen_float16.x${lanes}(${i16} %bits) alwaysinline nounwind {
  %half = bitcast ${i16} %bits to <${lanes} x half>
  %wide = fpext <${lanes} x half> %half to ${float}
  ret ${float} %wide
}
