/* Compiles only if dropjit.h's own tensor struct and constants match DLPack's. */

#define DROPJIT_NO_DLPACK
#include <dropjit/dropjit.h>

#include <assert.h>
#include <dlpack/dlpack.h>

#define SAME_FIELD(field)                                                             \
  static_assert(offsetof(dropjit_tensor, field) == offsetof(DLTensor, field) &&       \
                    sizeof((dropjit_tensor*)0)->field == sizeof((DLTensor*)0)->field, \
                #field)

static_assert(sizeof(dropjit_tensor) == sizeof(DLTensor), "size");
/* NOLINTBEGIN(bugprone-sizeof-expression) */
SAME_FIELD(data);
SAME_FIELD(device.device_type);
SAME_FIELD(device.device_id);
SAME_FIELD(ndim);
SAME_FIELD(dtype.code);
SAME_FIELD(dtype.bits);
SAME_FIELD(dtype.lanes);
SAME_FIELD(shape);
SAME_FIELD(strides);
SAME_FIELD(byte_offset);
/* NOLINTEND(bugprone-sizeof-expression) */

static_assert(DROPJIT_DL_CPU == kDLCPU && DROPJIT_DL_CUDA == kDLCUDA, "devices");
static_assert(DROPJIT_DL_INT == kDLInt && DROPJIT_DL_UINT == kDLUInt &&
                  DROPJIT_DL_FLOAT == kDLFloat && DROPJIT_DL_BFLOAT == kDLBfloat,
              "dtypes");

/* Callers built against this release depend on these offsets, so they must never change. */
static_assert(offsetof(dropjit_runtime_options, log) == 64, "runtime options");
static_assert(offsetof(dropjit_options, prepare) == 92, "options");
static_assert(offsetof(dropjit_stats, disk_hits) == 40, "stats");
static_assert(offsetof(dropjit_vmap_options, randomness) == 40, "vmap options");
static_assert(offsetof(dropjit_jit_options, name) == 8, "jit options");
static_assert(offsetof(dropjit_call_options, stream) == 8, "call options");

/* These structs are passed in arrays, so they can never grow. */
static_assert(sizeof(dropjit_argument) == 32 && offsetof(dropjit_argument, real) == 24, "argument");
static_assert(sizeof(dropjit_setting) == 32 && offsetof(dropjit_setting, string) == 24, "setting");
static_assert(sizeof(dropjit_type) == 152 && offsetof(dropjit_type, shape) == 8, "type");
