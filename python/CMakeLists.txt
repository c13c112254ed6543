if(DROPJIT_SANITIZE)
  message(FATAL_ERROR "Python cannot load a sanitized library: turn off DROPJIT_BUILD_PYTHON")
endif()

# The environment behind Python_EXECUTABLE may have been replaced, which FindPython would not notice.
if(PROJECT_IS_TOP_LEVEL)
  get_cmake_property(remembered CACHE_VARIABLES)
  list(FILTER remembered INCLUDE REGEX ^_Python_)
  foreach(name IN LISTS remembered)
    unset(${name} CACHE)
  endforeach()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
set(Python_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)  # For the tests.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

# PyTorch's tensors are read through the table of functions that DLPack 1.2 added. Debian 12 has
# DLPack 0.6, so the header comes from the Python package apache-tvm-ffi if that is installed.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import importlib.util as u; print(*u.find_spec('tvm_ffi').submodule_search_locations)"
  OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(recent_dlpack dlpack/dlpack.h HINTS ${tvm_ffi}/include NO_CACHE)
if(recent_dlpack)
  file(STRINGS ${recent_dlpack}/dlpack/dlpack.h exchange_api REGEX "struct DLPackExchangeAPI")
endif()
if(NOT exchange_api)
  message(FATAL_ERROR "The Python package needs the header of DLPack 1.2 or later. To get it, run: "
                      "${Python_EXECUTABLE} -m pip install apache-tvm-ffi")
endif()

# From Python 3.12 on, one build serves all later versions. CMake has this target from 3.26, and on
# Linux it is the same as the other.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule ALIAS Python::Module)
endif()
nanobind_add_module(dropjit_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN dropjit
  binding/arrays.cpp binding/compiled.cpp binding/dlpack.cpp binding/interpreter.cpp
  binding/module.cpp binding/numpy.cpp binding/operands.cpp binding/operations.cpp
  binding/pytorch.cpp binding/transforms.cpp binding/values.cpp binding/xla_call.cpp
  binding/xla_handler.cpp)
target_link_libraries(dropjit_python PRIVATE dropjit::dropjit Python::NumPy)
target_include_directories(dropjit_python SYSTEM PRIVATE ${recent_dlpack} ${DROPJIT_XXHASH_INCLUDE})
target_compile_definitions(dropjit_python PRIVATE DROPJIT_VERSION="${PROJECT_VERSION}")
dropjit_tune_for_calls(dropjit_python)
# An RPATH, unlike a RUNPATH, leaves the interpreter's own in force. That is how a conda environment
# gives us the OpenMP and C++ runtimes that its PyTorch uses.
target_link_options(dropjit_python PRIVATE LINKER:--disable-new-dtags)

# nanobind's own sources are not ours to warn about or to lint.
get_target_property(nanobind_library dropjit_python LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -w)
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# With this folder on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/dropjit)
set_target_properties(dropjit_python PROPERTIES
                      OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS dropjit/*.py* dropjit/py.typed dropjit/jax dropjit/torch)
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  include(${PROJECT_SOURCE_DIR}/cmake/Wheel.cmake)
endif()
