#pragma once

#include <array>

/// The architectures that the real NVRTC compiles the tests' kernels for, oldest first.
inline constexpr std::array architectures{"sm_75", "sm_80", "sm_90", "sm_100"};
