# Collects the notices of the code that is compiled or linked into dropjit, from the files of the
# packages that supplied it. It knows the packages of Debian, conda and Python. For any other,
# DROPJIT_NOTICE_<name> names the file.

cmake_minimum_required(VERSION 3.22)  # The tests run this file as a script.

option(DROPJIT_REQUIRE_NOTICES "Fail, rather than warn, if a dependency's notice is not found" OFF)

set(DROPJIT_NOTICES ${PROJECT_BINARY_DIR}/THIRD_PARTY_NOTICES.txt)
file(WRITE ${DROPJIT_NOTICES} "dropjit's binaries contain code from the projects below. "
                              "Each notice applies to that project's code.\n")

# dropjit_notice_text(title text) adds one section.
function(dropjit_notice_text title text)
  string(REPEAT = 80 rule)
  file(APPEND ${DROPJIT_NOTICES} "\n${rule}\n${title}\n${rule}\n\n${text}\n")
endfunction()

# dropjit_notice_files(name FILE...) adds one section with these files, unless the user names another.
function(dropjit_notice_files name)
  set(files ${ARGN})
  if(DROPJIT_NOTICE_${name})
    set(files ${DROPJIT_NOTICE_${name}})
  endif()
  set(text "")
  foreach(file IN LISTS files)
    file(READ ${file} content)
    string(APPEND text "${content}\n")
  endforeach()

  # A notice of Debian's only points to the common licences, which a copy elsewhere would lack.
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.0-9A-Za-z]*[0-9A-Z]" common "${text}")
  list(REMOVE_DUPLICATES common)
  foreach(file IN LISTS common)
    if(EXISTS ${file})
      file(READ ${file} content)
      string(APPEND text "${file}:\n\n${content}\n")
    endif()
  endforeach()

  if(text STREQUAL "")
    set(severity WARNING)
    if(DROPJIT_REQUIRE_NOTICES)
      set(severity FATAL_ERROR)
    endif()
    message(${severity} "The notice of ${name} was not found. Set DROPJIT_NOTICE_${name} to its file.")
    set(text "Its notice was not found when this copy of dropjit was built.")
  endif()
  dropjit_notice_text(${name} "${text}")
endfunction()

# The licence files of the package that put `header` into a conda environment's `include`.
function(dropjit_conda_notices result include header)
  file(GLOB records ${include}/../conda-meta/*.json)
  foreach(record IN LISTS records)
    file(READ ${record} json)
    string(FIND "${json}" "\"include/${header}\"" listed)
    if(listed GREATER -1)
      # conda leaves these in its cache of packages. scripts/setup-toolchain keeps a copy.
      string(JSON package GET "${json}" name)
      string(JSON unpacked GET "${json}" link source)
      file(GLOB_RECURSE files ${include}/../share/licenses/${package}/*)
      if(NOT files)
        file(GLOB_RECURSE files ${unpacked}/info/licenses/*)
      endif()
      set(${result} ${files} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(dropjit_debian_notice result path)
  file(REAL_PATH ${path} path)
  execute_process(COMMAND dpkg-query --search ${path} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:, ]+" owner "${owner}")
  if(owner AND EXISTS /usr/share/doc/${owner}/copyright)
    set(${result} /usr/share/doc/${owner}/copyright PARENT_SCOPE)
  endif()
endfunction()

# dropjit_notice(name header INCLUDE_FOLDER...) adds the notice of the package that owns a header.
function(dropjit_notice name header)
  set(files "")
  foreach(include IN LISTS ARGN)
    if(NOT files AND EXISTS ${include}/${header})
      dropjit_conda_notices(files ${include} ${header})
      if(NOT files)
        dropjit_debian_notice(files ${include}/${header})
      endif()
    endif()
  endforeach()
  dropjit_notice_files(${name} ${files})
endfunction()

# dropjit_python_notice(name distribution) adds the top-level licence files of a Python package.
function(dropjit_python_notice name distribution)
  execute_process(COMMAND ${Python_EXECUTABLE} -c [[
import importlib.metadata, re, sys
files = importlib.metadata.files(sys.argv[1]) or []
notice = re.compile(r"[^/]+\.dist-info/(licenses/)?(LICENSE|NOTICE)[^/]*")
print(*sorted(file.locate() for file in files if notice.fullmatch(str(file))), sep=";", end="")
]] ${distribution} OUTPUT_VARIABLE files ERROR_QUIET)
  dropjit_notice_files(${name} ${files})
endfunction()

dropjit_notice(LLVM llvm/IR/Module.h ${LLVM_INCLUDE_DIRS})
if(EXISTS "${LLVM_INSTALL_PREFIX}/conda-meta")
  dropjit_notice_text("Third-party code in LLVM"
    "LLVM contains code of others, such as the regular expressions of Henry Spencer and the University
of California. conda's package does not include their notices. They are in COPYRIGHT.regex, and in
the comments that open the other files, in this folder of LLVM's source:
https://github.com/llvm/llvm-project/tree/llvmorg-${LLVM_PACKAGE_VERSION}/llvm/lib/Support")
endif()
dropjit_notice(fmt fmt/format.h ${DROPJIT_FMT_INCLUDE})
dropjit_notice(xxHash xxhash.h ${DROPJIT_XXHASH_INCLUDE})
if(TARGET dropjit_program)
  dropjit_notice(CLI11 CLI/CLI.hpp ${DROPJIT_CLI11_INCLUDE})
  dropjit_notice(nlohmann_json nlohmann/json.hpp ${DROPJIT_JSON_INCLUDE})
endif()
