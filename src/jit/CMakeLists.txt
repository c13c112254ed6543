# Only xxHash's header is used, so the library needs none at run time.
find_path(DROPJIT_XXHASH_INCLUDE xxhash.h REQUIRED)

# From the lowest layer to the highest. scripts/check-layers has what each may include.
foreach(layer text process tensor emit graph transform plan backend cache cpu cuda machine runtime)
  add_subdirectory(${layer})
endforeach()
