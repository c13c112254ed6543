# What goes into a wheel, beside the Python sources. python/CMakeLists.txt includes this under pip.

install(TARGETS dropjit_python LIBRARY DESTINATION dropjit COMPONENT python)
# A wheel has no symbolic links, so the library goes in once, under the name that is looked for.
install(PROGRAMS $<TARGET_FILE:dropjit> RENAME $<TARGET_SONAME_FILE_NAME:dropjit>
        DESTINATION dropjit COMPONENT python)
# The executable goes beside the library, and a script on the PATH finds it there. Its name has the
# version because several Pythons, each with its own dropjit, may share one bin folder.
set(wheel_program dropjit-${PROJECT_VERSION})
set_target_properties(dropjit_program PROPERTIES OUTPUT_NAME ${wheel_program} INSTALL_RPATH $ORIGIN)
install(TARGETS dropjit_program RUNTIME DESTINATION dropjit COMPONENT python)
configure_file(${PROJECT_SOURCE_DIR}/tools/launcher.sh.in launcher.sh @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/launcher.sh RENAME dropjit
        DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
target_link_options(dropjit PRIVATE $<$<CONFIG:Release>:-s>)

dropjit_python_notice(nanobind nanobind)
# nanobind includes this map, whose notice is only in the comment that opens its header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end_of_comment)
string(SUBSTRING "${header}" 0 ${end_of_comment} comment)
dropjit_notice_text(robin-map "${comment}")
dropjit_python_notice(NumPy numpy)
if(tvm_ffi)
  dropjit_python_notice(DLPack apache-tvm-ffi)
else()
  dropjit_notice(DLPack dlpack/dlpack.h ${recent_dlpack})
endif()
install(FILES ${DROPJIT_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)

# The rest is for scripts/wheel, whose wheel must run on a machine that has none of the toolchain.
if(NOT DROPJIT_PORTABLE_WHEEL)
  return()
endif()
set(toolchain ${CMAKE_PREFIX_PATH})

# An older system's C++ runtime is too old for C++20, so each binary has its own. The archive's
# symbols stay private, or they would replace parts of the runtime that PyTorch uses.
foreach(target dropjit dropjit_program dropjit_python)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL
                                        LINKER:--as-needed -s)
endforeach()

# LLVM's package asks for the shared builds of these two.
get_target_property(libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(TRANSFORM libraries REPLACE "^ZLIB::.*" ${toolchain}/lib/libz.a)
list(TRANSFORM libraries REPLACE "^zstd::.*" ${toolchain}/lib/libzstd.a)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
dropjit_notice(zlib zlib.h ${toolchain}/include)
dropjit_notice(Zstandard zstd.h ${toolchain}/include)

# This copy is only for machines that have no OpenMP runtime: see python/dropjit/_openmp.py.
file(REAL_PATH ${toolchain}/lib/libgomp.so openmp)
install(PROGRAMS ${openmp} RENAME libgomp.so.1 DESTINATION dropjit COMPONENT python)

# conda-forge's GCC has the text of its licence only as a chapter of this manual.
file(READ ${toolchain}/share/info/libgomp.info manual)
string(FIND "${manual}" "\nGNU General Public License\n" start)
string(FIND "${manual}" "END OF TERMS AND CONDITIONS" end)
if(start EQUAL -1 OR end LESS start)
  message(FATAL_ERROR "${toolchain}/share/info/libgomp.info does not hold GCC's licence")
endif()
math(EXPR length "${end} - ${start}")
string(SUBSTRING "${manual}" ${start} ${length} licence)
file(READ ${toolchain}/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION exception)
file(GLOB packages RELATIVE ${toolchain}/conda-meta ${toolchain}/conda-meta/libgomp-*.json
                                                    ${toolchain}/conda-meta/libstdcxx-devel*.json)
list(TRANSFORM packages REPLACE "[.]json$" "")
list(JOIN packages " and " packages)
dropjit_notice_text("GCC's libgomp and libstdc++"
                    "From conda-forge's packages ${packages}.
The source of each release of GCC is at https://gcc.gnu.org/releases.html.\n\n${exception}${licence}")
