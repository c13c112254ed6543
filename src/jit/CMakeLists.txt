# Only xxHash's header is used, so the library needs none at run time.
find_path(DROPJIT_XXHASH_INCLUDE xxhash.h REQUIRED)

# From the lowest layer to the highest. scripts/check_layers.py has what each may include.
foreach(layer text process tensor emit graph transform program plan backend cache cpu cuda runtime
              machine)
  add_subdirectory(${layer})
endforeach()

# In these, no `default:` can hide a forgotten `Family`.
foreach(layer graph transform program_text plan)
  target_compile_options(dropjit_${layer} PRIVATE -Werror=switch -Werror=switch-enum)
endforeach()
