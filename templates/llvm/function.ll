
define internal ${type} @${name}(${parameters}) alwaysinline nounwind {
  ${body}
  ret ${type} ${result}
}
