# shellcheck shell=bash
# Chooses the toolchain for a build folder, and installs it. The scripts that build source this file.

# use_toolchain BUILD_FOLDER [CMAKE_OPTION...] puts the toolchain's programs on the PATH, and sets
# `toolchain_options` to the options that CMake needs for a new folder.
#
# DROPJIT_TOOLCHAIN may name one: system, conda-gcc or conda-clang. Otherwise a folder keeps the one
# that it has, and a new folder gets the system's if scripts/setup can provide it, or if the user
# names a compiler or an LLVM.
use_toolchain() {
  local scripts build name=${DROPJIT_TOOLCHAIN-} previous="" status=0
  scripts=$(dirname "${BASH_SOURCE[0]}")
  build=$(realpath -m "$1")
  toolchain_options=()

  if [[ -n $name && ! $name =~ ^(system|conda-gcc|conda-clang)$ ]]; then
    echo "DROPJIT_TOOLCHAIN: expected system, conda-gcc or conda-clang, got ${name@Q}" >&2
    return 2
  fi
  if [[ -f $build/CMakeCache.txt ]]; then
    previous=$(sed -n 's/^DROPJIT_CONDA_TOOLCHAIN:[A-Z]*=//p' "$build/CMakeCache.txt")
    # A folder that failed to configure, for want of a dependency, may still choose.
    if [[ -f $build/build.ninja || -f $build/Makefile ]]; then previous=${previous:-system}; fi
  fi
  if [[ -n $name && -n $previous && $name != "$previous" ]]; then
    echo "DROPJIT_TOOLCHAIN: $build was built with $previous: remove it, or set DROPJIT_BUILD_DIR" >&2
    return 2
  fi
  name=${name:-$previous}
  if [[ -n ${CXX-}${LLVM_DIR-} || $* =~ -D(LLVM_DIR|CMAKE_CXX_COMPILER)[=:] || $(uname -m) != x86_64 ]]; then
    name=${name:-system}
  fi

  if [[ $name == system ]]; then
    # Status 3 says that it cannot install. This folder may not need it to: CMake will tell.
    "$scripts/setup" || (($? == 3)) || return
    return 0
  elif [[ -z $name ]]; then
    if command -v apt-get >/dev/null; then
      "$scripts/setup" || status=$?
      ((status == 3)) || return "$status"
    fi
    if [[ -z $(type -P micromamba mamba conda) ]]; then
      echo "Trying this machine's own compiler and libraries. To get them from conda-forge" \
        "instead, put micromamba, mamba or conda on the PATH." >&2
      return 0
    fi
    echo "Using conda-forge's compiler and libraries. For your own, set DROPJIT_TOOLCHAIN=system." >&2
    name=conda-gcc
  fi

  local prefix=$build/$name is_new=true environment
  if [[ -L $prefix/bin/c++ ]]; then is_new=false; fi
  "$scripts/setup-toolchain" "${name#conda-}" "$prefix" || return
  # scripts/setup-python may have used a Python whose headers the new compiler cannot read.
  if $is_new && compgen -G "$build/python-env/lib/*/site-packages/outer.pth" >/dev/null; then
    for environment in "$build"/{python,jax}-env; do
      [[ -d $environment ]] || continue
      echo "Moving $environment to $environment.old: it has the machine's own Python." >&2
      mv --backup=numbered --no-target-directory "$environment" "$environment.old"
    done
  fi
  # What a failed attempt with the system's compiler left would overrule the options.
  if [[ -z $previous ]]; then rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"; fi
  export PATH=$prefix/bin:$PATH DROPJIT_TOOLCHAIN=$name
  # shellcheck disable=SC2034 # The caller reads it.
  toolchain_options=("-DDROPJIT_CONDA_TOOLCHAIN=$name"
    "-DCMAKE_C_COMPILER=$prefix/bin/cc" "-DCMAKE_CXX_COMPILER=$prefix/bin/c++"
    "-DCMAKE_SYSROOT=$prefix/x86_64-conda-linux-gnu/sysroot" "-DCMAKE_PREFIX_PATH=$prefix"
    "-DLLVM_DIR=$prefix/lib/cmake/llvm")
}
