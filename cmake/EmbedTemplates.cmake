# Writes the files under ROOT to OUTPUT as C++ initialisers: {"llvm/kernel.ll", R"(...)"},
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*)
list(SORT paths)
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} content)
  string(APPEND entries "{\"${path}\", R\"template(${content})template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
