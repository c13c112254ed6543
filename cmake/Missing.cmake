# dropjit_missing(what) ends the configuration with one line, which says what to run.
function(dropjit_missing what)
  if(SKBUILD)
    set(advice "run `scripts/wheel && pip install dist/*.whl`, which needs no root, or run `scripts/setup` first")
  else()
    set(advice "`scripts/setup` installs it on Debian or Ubuntu, and `scripts/build all` builds without root")
  endif()
  # CMake does not wrap a line that starts with a space.
  message(FATAL_ERROR " dropjit needs ${what}: ${advice}")
endfunction()
