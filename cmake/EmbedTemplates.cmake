# Writes the files under ROOT to OUTPUT as C++ initialisers: {"cuda/kernel.cu", R"(...)"},
#
# In an LLVM template, ";;" starts a comment that is left out, and a line ";; #name" starts a part
# that becomes an entry of its own, "llvm/file.ll#name". See templates/llvm/README.md.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*)
list(FILTER paths EXCLUDE REGEX "\\.md$")
list(SORT paths)
set(open "R\"template(")
set(close ")template\"},\n")
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} content)
  if(path MATCHES "\\.ll$")
    string(REGEX REPLACE "\n;; (#[a-z0-9_]+)\n" "\n\\1\n" content "\n${content}")
    string(REGEX REPLACE "\n? *;;[^\n]*" "" content "${content}")
    string(REGEX REPLACE "\n+(#[a-z0-9_]+)\n" "\n${close}{\"${path}\\1\", ${open}" content
                         "${content}")
    string(SUBSTRING "${content}" 1 -1 content)
  endif()
  string(APPEND entries "{\"${path}\", ${open}${content}${close}")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
