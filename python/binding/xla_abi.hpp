#pragma once

// The part of XLA's foreign function interface that the handler uses. It is declared here so that
// the package builds without jaxlib. A test in tests/python/in_jax compares it with jaxlib's
// header.

#include <array>
#include <cstddef>
#include <cstdint>

namespace dropjit::python::xla {

/// These structs have the same layout in versions 0.3 to 0.6 of the interface.
inline constexpr int major_version = 0;
inline constexpr int newest_minor_version = 6;

/// The values of XLA's enumerations that are used here.
enum Constant : std::uint8_t {
  metadata_extension = 1,
  string_attribute = 4,

  invalid_argument = 3,
  resource_exhausted = 8,
  internal = 13,

  pred = 1,
  s8 = 2,
  s16 = 3,
  s32 = 4,
  s64 = 5,
  u8 = 6,
  u32 = 8,
  f16 = 10,
  f32 = 11,
  f64 = 12,
  bf16 = 16,
};

struct Failure;  ///< Opaque. A null one means success.
struct Context;  ///< Opaque.

struct Extension {
  std::size_t struct_size;
  int type;
  Extension* next;
};

/// The first member of nearly every struct.
struct Header {
  std::size_t struct_size;
  Extension* extension;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t struct_size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
  std::int64_t rank;
  std::int64_t* dims;
};

struct Buffers {
  Header header;
  std::int64_t size;
  int* kinds;
  Buffer** buffers;
};

struct Bytes {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Header header;
  std::int64_t size;
  int* kinds;
  Bytes** names;
  void** values;
};

// Each of XLA's functions takes one of these structs, and writes its answer into that struct.

struct CreateFailure {
  Header header;
  const char* message;
  int code;
};

struct ReadFailure {
  Header header;
  Failure* failure;
  const char* message;
  int code;  ///< Older versions of XLA do not set it.
};

struct DestroyFailure {
  Header header;
  Failure* failure;
};

struct GetStream {
  Header header;
  Context* context;
  void* stream;
};

struct Allocate {
  Header header;
  Context* context;
  std::size_t size;
  std::size_t alignment;
  void* data;
};

struct Free {
  Header header;
  Context* context;
  std::size_t size;
  void* data;
};

struct Schedule {
  Header header;
  Context* context;
  void (*task)(void* data);
  void* data;
};

struct CountThreads {
  Header header;
  Context* context;
  std::int64_t* count;
};

struct GetDevice {
  Header header;
  Context* context;
  std::int32_t ordinal;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Failure* (*create_failure)(CreateFailure*);
  void (*read_failure)(ReadFailure*);
  void (*destroy_failure)(DestroyFailure*);
  void* register_handler;
  Failure* (*get_stream)(GetStream*);
  std::array<void*, 4> types_and_state;
  Failure* (*allocate)(Allocate*);
  Failure* (*free)(Free*);
  Failure* (*schedule)(Schedule*);
  Failure* (*count_threads)(CountThreads*);
  std::array<void*, 4> futures_and_run;
  Failure* (*get_device)(GetDevice*);
};

struct CallFrame {
  Header header;
  const Api* api;
  Context* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace dropjit::python::xla
