#pragma once

#include <string>

namespace stand_in {

/// Compiles CUDA text for the host with shim.cuh, unless the library is on disk already, and loads
/// it permanently. The library has an `Entry` named `<kernel>_entry` for each kernel. Throws
/// `std::runtime_error`.
void* load_behind_shim(const std::string& source, int architecture);

}  // namespace stand_in
