// Checks the package's own declarations of XLA's interface against jaxlib's header. If this file
// compiles, they agree.

#include <xla/ffi/api/c_api.h>

#include "xla_abi.hpp"

namespace dropjit::python::xla {

static_assert(XLA_FFI_API_MAJOR == major_version && XLA_FFI_API_MINOR <= newest_minor_version);

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                \
  static_assert(offsetof(Ours, ours) == offsetof(XLA_FFI_##Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(XLA_FFI_##Theirs::theirs))
// Also checks the struct's size, since XLA refuses a request that is smaller than its own struct.
#define LAST_FIELD(Ours, ours, Theirs, theirs) \
  SAME_FIELD(Ours, ours, Theirs, theirs);      \
  static_assert(sizeof(Ours) == sizeof(XLA_FFI_##Theirs))
#define SAME_FUNCTION(ours, theirs) SAME_FIELD(Api, ours, Api, XLA_FFI_##theirs)
#define SAME_VALUE(ours, theirs) static_assert(int{ours} == XLA_FFI_##theirs)

SAME_FIELD(Version, major, Api_Version, major_version);
LAST_FIELD(Version, minor, Api_Version, minor_version);
SAME_FIELD(Metadata, version, Metadata, api_version);
SAME_FIELD(Metadata, traits, Metadata, traits);
SAME_FIELD(MetadataExtension, base.type, Metadata_Extension, extension_base.type);
LAST_FIELD(MetadataExtension, metadata, Metadata_Extension, metadata);

SAME_FIELD(Buffer, dtype, Buffer, dtype);
SAME_FIELD(Buffer, data, Buffer, data);
SAME_FIELD(Buffer, rank, Buffer, rank);
LAST_FIELD(Buffer, dims, Buffer, dims);
SAME_FIELD(Bytes, data, ByteSpan, ptr);
LAST_FIELD(Bytes, size, ByteSpan, len);

SAME_FIELD(CallFrame, header.extension, CallFrame, extension_start);
SAME_FIELD(CallFrame, api, CallFrame, api);
SAME_FIELD(CallFrame, context, CallFrame, ctx);
SAME_FIELD(CallFrame, arguments.size, CallFrame, args.size);
SAME_FIELD(CallFrame, arguments.buffers, CallFrame, args.args);
SAME_FIELD(CallFrame, results.size, CallFrame, rets.size);
SAME_FIELD(CallFrame, results.buffers, CallFrame, rets.rets);
SAME_FIELD(CallFrame, attributes.size, CallFrame, attrs.size);
SAME_FIELD(CallFrame, attributes.kinds, CallFrame, attrs.types);
SAME_FIELD(CallFrame, attributes.names, CallFrame, attrs.names);
SAME_FIELD(CallFrame, attributes.values, CallFrame, attrs.attrs);

SAME_FIELD(Api, version, Api, api_version);
SAME_FUNCTION(create_failure, Error_Create);
SAME_FIELD(CreateFailure, message, Error_Create_Args, message);
LAST_FIELD(CreateFailure, code, Error_Create_Args, errc);
#if XLA_FFI_API_MINOR > 3
SAME_FUNCTION(read_failure, Error_GetDetails);
SAME_FIELD(ReadFailure, message, Error_GetDetails_Args, message);
LAST_FIELD(ReadFailure, code, Error_GetDetails_Args, errc);
#else
SAME_FUNCTION(read_failure, Error_GetMessage);
SAME_FIELD(ReadFailure, message, Error_GetMessage_Args, message);
#endif
SAME_FUNCTION(destroy_failure, Error_Destroy);
LAST_FIELD(DestroyFailure, failure, Error_Destroy_Args, error);
SAME_FUNCTION(get_stream, Stream_Get);
LAST_FIELD(GetStream, stream, Stream_Get_Args, stream);
SAME_FUNCTION(allocate, DeviceMemory_Allocate);
SAME_FIELD(Allocate, size, DeviceMemory_Allocate_Args, size);
SAME_FIELD(Allocate, alignment, DeviceMemory_Allocate_Args, alignment);
LAST_FIELD(Allocate, data, DeviceMemory_Allocate_Args, data);
SAME_FUNCTION(free, DeviceMemory_Free);
SAME_FIELD(Free, size, DeviceMemory_Free_Args, size);
LAST_FIELD(Free, data, DeviceMemory_Free_Args, data);
SAME_FUNCTION(schedule, ThreadPool_Schedule);
SAME_FIELD(Schedule, task, ThreadPool_Schedule_Args, task);
LAST_FIELD(Schedule, data, ThreadPool_Schedule_Args, data);
SAME_FUNCTION(count_threads, ThreadPool_NumThreads);
LAST_FIELD(CountThreads, count, ThreadPool_NumThreads_Args, num_threads);
SAME_FUNCTION(get_device, DeviceOrdinal_Get);
LAST_FIELD(GetDevice, ordinal, DeviceOrdinal_Get_Args, device_ordinal);

// The other constants are checked by the tests that pass them.
SAME_VALUE(resource_exhausted, Error_Code_RESOURCE_EXHAUSTED);
SAME_VALUE(internal, Error_Code_INTERNAL);

}  // namespace dropjit::python::xla
