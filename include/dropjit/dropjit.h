/** @file
 * The C interface, for C99 and later. docs/embedding.md is its guide.
 *
 * Any number of threads may call any function at once. No function keeps a pointer that you pass,
 * except for callbacks and their context. A call that is refused for bad input has written to no
 * tensor. */

#ifndef DROPJIT_DROPJIT_H
#define DROPJIT_DROPJIT_H

#include <dropjit/export.h>

#include <stddef.h>
#include <stdint.h>

/* DLPack's header is optional. If you included one before this header, it is used. Otherwise the
 * system's is, if there is one and DROPJIT_NO_DLPACK is not defined. */
#if !defined(DLPACK_DLPACK_H_) && !defined(DROPJIT_NO_DLPACK) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, performance-enum-size): this is C. */

/** @defgroup c_errors Errors and the version
 * Status codes, error messages and the library's release.
 * @{ */

/** What a function that can fail returns: `DROPJIT_OK`, or one of the errors. */
typedef int32_t dropjit_status;
/** The values of `dropjit_status`. */
enum {
  DROPJIT_OK = 0, /**< The call succeeded. */
  /** The input was not at fault: memory ran out, or the CUDA driver or a callback failed. */
  DROPJIT_ERROR = 1,
  /** A bad pointer, probability, shape, axis, layout, device or option. */
  DROPJIT_VALUE_ERROR = 2,
  /** A dtype is unknown or does not suit the operation, or a kind or count of arguments is
   * wrong. */
  DROPJIT_TYPE_ERROR = 3
};

/** The message of this thread's latest failed call, or an empty string if no call has failed. The
 * pointer is valid until the thread's next failure. */
DROPJIT_API const char* dropjit_last_error(void);

/** The library's release, such as "0.1.0". */
DROPJIT_API const char* dropjit_version(void);

/** @} */

/** @defgroup c_tensors Tensors
 * Views of your memory, in DLPack's format.
 * @{ */

#ifdef DLPACK_DLPACK_H_
/** A strided view of the caller's memory. */
typedef DLTensor dropjit_tensor;
#else
/** A strided view of the caller's memory. If DLPack's header is available, this is its `DLTensor`.
 * Otherwise it is a struct with the same fields and layout. Define `DROPJIT_NO_DLPACK` to keep
 * this header from including the system's `dlpack/dlpack.h`. */
typedef struct dropjit_tensor {
  void* data; /**< The memory's address, on the host or on the GPU. */
  struct {
    int32_t device_type; /**< `DROPJIT_DL_CPU` or `DROPJIT_DL_CUDA`. */
    int32_t device_id;   /**< The GPU's ordinal, or 0 for the CPU. */
  } device;              /**< Where the memory is. */
  int32_t ndim;          /**< The number of axes. */
  struct {
    uint8_t code;       /**< The kind of number, such as `DROPJIT_DL_FLOAT`. */
    uint8_t bits;       /**< The size of an element in bits, which is 8 for bool. */
    uint16_t lanes;     /**< Always 1. */
  } dtype;              /**< The type of each element. */
  int64_t* shape;       /**< The extent of each axis. */
  int64_t* strides;     /**< The stride of each axis, in elements. Row-major if null. */
  uint64_t byte_offset; /**< The bytes from `data` to the element whose indices are all zero. */
} dropjit_tensor;
#endif

/* These have DLPack's values, for use when dlpack.h is missing or too old to have bool. */
#define DROPJIT_DL_CPU 1    /**< The device type of host memory. */
#define DROPJIT_DL_CUDA 2   /**< The device type of a CUDA GPU's memory. */
#define DROPJIT_DL_INT 0    /**< The dtype code of signed integers. */
#define DROPJIT_DL_UINT 1   /**< The dtype code of unsigned integers and keys. */
#define DROPJIT_DL_FLOAT 2  /**< The dtype code of float16, float32 and float64. */
#define DROPJIT_DL_BFLOAT 4 /**< The dtype code of bfloat16. */
#define DROPJIT_DL_BOOL 6   /**< The dtype code of bool. */

/** @} */

/** @defgroup c_runtimes Runtimes
 * Creating the runtime, which compiles kernels and caches them.
 *
 * A struct whose first field is `size` may gain fields in later releases. Zero the whole struct,
 * then set `size` to its `sizeof`. A field that is zero always gets its default.
 * @{ */

/** A handle to a runtime, which compiles kernels and caches them. Create one and keep it. */
typedef struct dropjit_runtime dropjit_runtime;

/** A runtime's settings and callbacks. Several threads may call the callbacks at once. */
typedef struct dropjit_runtime_options {
  size_t size; /**< Set it to the `sizeof` of this struct. */
  /** The most threads that a CPU kernel runs on. By default `DROPJIT_NUM_THREADS`, else the number
   * of available cores. */
  int32_t threads;
  int32_t memory_only; /**< Nonzero turns the disk cache off. */
  /** The disk cache's folder. By default `DROPJIT_CACHE_DIR`, else `dropjit` in the XDG cache
   * folder. */
  const char* cache_directory;
  /** The disk cache's size limit in bytes. By default `DROPJIT_CACHE_MAX_SIZE`, else 1 GiB. */
  uint64_t cache_max_size;
  void* context; /**< The first argument of every callback. */
  /** Allocates workspace, the memory that holds values between kernels, for use on `stream`. It
   * must return memory aligned to at least 16 bytes, or null on failure. */
  void* (*allocate)(void* context, size_t bytes, int32_t device_type, int32_t device_id,
                    void* stream);
  /** Frees memory from `allocate`, and gets the same arguments. Set both callbacks or neither. */
  void (*deallocate)(void* context, void* memory, size_t bytes, int32_t device_type,
                     int32_t device_id, void* stream);
  /** Runs a kernel on your threads instead of OpenMP's. It must call `task(work, i)` for each `i`
   * below `count`, on any threads, and return when all have finished. */
  void (*parallel_for)(void* context, int32_t count, void (*task)(void* work, int32_t index),
                       void* work);
  /** Receives one line of the log, without its newline. */
  void (*log)(void* context, const char* line);
} dropjit_runtime_options;

/** Creates a runtime in `*runtime`, which is null on failure. `options` may be null. */
DROPJIT_API dropjit_status dropjit_runtime_create(const dropjit_runtime_options* options,
                                                  dropjit_runtime** runtime);

/** Frees a runtime. No other thread may be using it. Does nothing if `runtime` is null. */
DROPJIT_API void dropjit_runtime_destroy(dropjit_runtime* runtime);

/** Counters of a runtime's work since it was created. */
typedef struct dropjit_stats {
  size_t size;          /**< Set it to the `sizeof` of this struct. */
  uint64_t traces;      /**< Times that a function was traced for new shapes or options. */
  uint64_t launches;    /**< Kernels run. */
  uint64_t compiles;    /**< Kernels compiled. */
  uint64_t memory_hits; /**< Kernels that were needed and found already loaded. */
  uint64_t disk_hits;   /**< Kernels read from the disk cache. */
} dropjit_stats;

/** Reads the runtime's counters. Set `stats->size` first: only the fields that fit are written. */
DROPJIT_API dropjit_status dropjit_runtime_stats(const dropjit_runtime* runtime,
                                                 dropjit_stats* stats);

/** @} */

/** @defgroup c_keys Keys on the host
 * Making and deriving random keys. These functions run on the CPU, and need no runtime.
 * @{ */

/** A random key, which seeds a mask. An array of keys is a uint64 tensor whose last extent is 2. */
typedef struct dropjit_key {
  uint64_t seed;   /**< The key's first word. */
  uint64_t offset; /**< The key's second word. */
} dropjit_key;

/** Makes a key from a seed. The key's words are `seed` and 0. */
DROPJIT_API dropjit_key dropjit_make_key(uint64_t seed);

/** Derives a new key from `key` and an integer. The new key is independent of `key`, and of the
 * keys for all other values of `data`. */
DROPJIT_API dropjit_key dropjit_fold_in(dropjit_key key, uint64_t data);

/** Derives `count` independent keys, by writing `dropjit_fold_in(key, i)` to each `keys[i]`. */
DROPJIT_API dropjit_status dropjit_split(dropjit_key key, int64_t count, dropjit_key* keys);

/** Views `*key` as a tensor, which is how operations take keys. The tensor points to `*key`, which
 * must outlive it. You can use it with data on any device. */
DROPJIT_API dropjit_tensor dropjit_key_tensor(const dropjit_key* key);

/** @} */

/** @defgroup c_operations Operations
 * Ready-made functions for the dropout family, casts and keys.
 *
 * Each function takes its inputs, then its outputs, then options that may be null. An output must
 * be either exactly the same view as an input, or not overlap that input at all. Input keys may be
 * on the host or on the data's device.
 *
 * A call can be batched, which applies the operation to each member, or element, of a batch.
 * @{ */

/** The values of `randomness`: what a batched call does with a key that is not batched. */
enum {
  DROPJIT_RANDOMNESS_ERROR = 0,    /**< Drawing a mask from the key is an error. */
  DROPJIT_RANDOMNESS_SAME = 1,     /**< Every member gets the key itself, and so the same mask. */
  DROPJIT_RANDOMNESS_DIFFERENT = 2 /**< Member `i` gets `dropjit_fold_in(key, i)`. */
};

/** In `in_dims` and `out_dims`, marks a tensor that has no batch axis, so all members share it. */
#define DROPJIT_UNBATCHED INT32_MIN

/** An operation's options: how the call is batched, and where it runs. The call is batched if
 * `in_dims` or `batch_size` is set. */
typedef struct dropjit_options {
  size_t size;  /**< Set it to the `sizeof` of this struct. */
  void* stream; /**< The `CUstream` to launch on. The default stream if null. */

  /** The batch axis of each input tensor, in order, or `DROPJIT_UNBATCHED`. Negative axes count
   * from the end, and a key array's trailing 2 is not an axis. If null, no input is batched. */
  const int32_t* in_dims;
  const int32_t* out_dims; /**< The batch axis of each output. If null, 0 for all. */
  int32_t in_dims_count;   /**< The length of `in_dims`. */
  int32_t out_dims_count;  /**< The length of `out_dims`. */
  int64_t batch_size;      /**< The number of members. Required if no input is batched. */
  int32_t randomness;      /**< A `DROPJIT_RANDOMNESS_` value, for unbatched keys. */

  int32_t eval; /**< If nonzero, nothing is dropped, as in a model's evaluation mode. */
  /** A tensor that replaces the parameter `p`, so that each member can have its own probability. In
   * `in_dims`, it counts as the last input. */
  const dropjit_tensor* p;

  /** Draws a mask of this shape, and broadcasts it. Only for `DROPJIT_DROPOUT`. */
  const int64_t* mask_shape;
  /** Treats `x` as a window of a tensor of this shape, and applies the same window of that tensor's
   * mask. Only for `DROPJIT_DROPOUT`. */
  const int64_t* global_shape;
  /** Where the window starts along each axis of `global_shape`. At the origin if null. */
  const int64_t* offset;
  /** The length of `mask_shape`, `global_shape` and `offset`: the rank of one member of `x`. */
  int32_t member_rank;

  /** If nonzero, the call compiles and loads its kernels without running them. The same call
   * without `prepare` then compiles nothing. */
  int32_t prepare;
} dropjit_options;

/** A kind of dropout: `DROPJIT_DROPOUT`, or one of its variants. */
typedef int32_t dropjit_variant;
/** The values of `dropjit_variant`. */
enum {
  DROPJIT_DROPOUT = 0,              /**< One draw for each element. */
  DROPJIT_FEATURE_DROPOUT = 1,      /**< One draw for each `(N, C)` of an `(N, C, ...)` member. */
  DROPJIT_DROPOUT1D = 2,            /**< The last axis shares a draw. */
  DROPJIT_DROPOUT2D = 3,            /**< The last two axes share a draw. */
  DROPJIT_DROPOUT3D = 4,            /**< The last three axes share a draw. */
  DROPJIT_ALPHA_DROPOUT = 5,        /**< Keeps the mean and the variance of a SELU network. */
  DROPJIT_FEATURE_ALPHA_DROPOUT = 6 /**< Alpha dropout with one draw for each `(N, C)`. */
};

/** Applies dropout to `x`, and writes the result to `y`. It drops each element or channel with
 * probability `p`, and rescales the rest. The random `key` decides which are dropped. */
DROPJIT_API dropjit_status dropjit_dropout(dropjit_runtime* runtime, dropjit_variant variant,
                                           const dropjit_tensor* key, const dropjit_tensor* x,
                                           double p, const dropjit_tensor* y,
                                           const dropjit_options* options);

/** Computes the gradient of `dropjit_dropout`, by drawing its mask again. Pass the forward call's
 * variant, key, `p` and options. `grad_y` has the shape of `y`, and `grad_x` has the shape of `x`.
 * If `x` was unbatched, `grad_x` gets the sum of the members' gradients. */
DROPJIT_API dropjit_status dropjit_dropout_backward(dropjit_runtime* runtime,
                                                    dropjit_variant variant,
                                                    const dropjit_tensor* key,
                                                    const dropjit_tensor* grad_y, double p,
                                                    const dropjit_tensor* grad_x,
                                                    const dropjit_options* options);

/** Applies `DROPJIT_DROPOUT`, and also writes its bool mask, which is true for kept elements. */
DROPJIT_API dropjit_status dropjit_native_dropout(
    dropjit_runtime* runtime, const dropjit_tensor* key, const dropjit_tensor* x, double p,
    const dropjit_tensor* y, const dropjit_tensor* mask, const dropjit_options* options);

/** Computes dropout's gradient from a stored mask: `grad_x = grad_y * mask * scale`, with
 * broadcasting. If `mask` is numeric and not bool, its values are the factors. */
DROPJIT_API dropjit_status dropjit_native_dropout_backward(dropjit_runtime* runtime,
                                                           const dropjit_tensor* grad_y,
                                                           const dropjit_tensor* mask, double scale,
                                                           const dropjit_tensor* grad_x,
                                                           const dropjit_options* options);

/** Applies `DROPJIT_DROPOUT`, and also writes the key for the next random operation. The mask comes
 * from the key `fold_in(generator, 0)`. `next` gets `fold_in(generator, 1)`, and must be on the
 * data's device. If `generator` and `next` are both null, `x` is copied to `y`. */
DROPJIT_API dropjit_status dropjit_pure_dropout(dropjit_runtime* runtime,
                                                const dropjit_tensor* generator,
                                                const dropjit_tensor* x, double p,
                                                const dropjit_tensor* y, const dropjit_tensor* next,
                                                const dropjit_options* options);

/** Casts `x` to the dtype of `y`, and writes it to `y`. A cast to a float rounds to nearest, with
 * ties to even. A cast from a float to an integer truncates and saturates, and turns NaN into
 * 0. */
DROPJIT_API dropjit_status dropjit_to(dropjit_runtime* runtime, const dropjit_tensor* x,
                                      const dropjit_tensor* y, const dropjit_options* options);

/** Applies `dropjit_fold_in` to a tensor of keys and a tensor of integers, which broadcast against
 * each other. It runs on the device of the output, `folded`. */
DROPJIT_API dropjit_status dropjit_fold_in_tensor(dropjit_runtime* runtime,
                                                  const dropjit_tensor* key,
                                                  const dropjit_tensor* data,
                                                  const dropjit_tensor* folded,
                                                  const dropjit_options* options);

/** Applies `dropjit_split` to each key of a tensor. The output, `keys`, has a new first axis of
 * extent `count`. It runs on the output's device. */
DROPJIT_API dropjit_status dropjit_split_tensor(dropjit_runtime* runtime, const dropjit_tensor* key,
                                                int64_t count, const dropjit_tensor* keys,
                                                const dropjit_options* options);

/** @} */

/** @defgroup c_functions Functions
 * Defining, batching and loading functions of your own.
 *
 * You write a function as a callback, its body, which applies operations to values.
 * docs/c-tracing.md is the guide, and lists what each operation takes.
 *
 * You must destroy each handle that a call creates. If the call fails, the handle is null.
 * Whatever you made from a handle keeps working after that handle is destroyed, so the order does
 * not matter.
 * @{ */

/** A tensor in a trace: a dtype and a shape, with no data. It is valid until the body that made it
 * returns, and only on that body's thread. It needs no freeing. The value 0 means no value. */
typedef uint64_t dropjit_value;

/** A handle to a function from values to values. `dropjit_jit` compiles one, and `dropjit_vmap` and
 * `dropjit_vjp` transform one. */
typedef struct dropjit_function dropjit_function;

/** The callback that defines a function. It applies operations to `arguments`, and ends with
 * `dropjit_return`. It runs on any thread that calls the function with new argument types, and may
 * run more than once, so it must record the same operations each time. */
typedef dropjit_status (*dropjit_body)(void* context, const dropjit_value* arguments,
                                       int32_t argument_count);

/** Creates a function of `argument_count` arguments from `body`. `context` is passed to `body` and
 * to `release`, which may be null. If this call succeeds, `release` is called once, when the
 * function and everything made from it have been destroyed. */
DROPJIT_API dropjit_status dropjit_function_create(dropjit_body body, int32_t argument_count,
                                                   void* context, void (*release)(void* context),
                                                   dropjit_function** function);

/** Frees a function's handle. No other thread may be using it. Does nothing with null. */
DROPJIT_API void dropjit_function_destroy(dropjit_function* function);

/** The batch axes and the randomness of `dropjit_vmap`. Negative axes count from the end. */
typedef struct dropjit_vmap_options {
  size_t size; /**< Set it to the `sizeof` of this struct. */
  /** The batch axis of each argument, or `DROPJIT_UNBATCHED`. If null, 0 for all. */
  const int32_t* in_dims;
  /** The batch axis of each result, or `DROPJIT_UNBATCHED`. If null, 0 for all. */
  const int32_t* out_dims;
  int32_t in_dims_count;  /**< The length of `in_dims`. */
  int32_t out_dims_count; /**< The length of `out_dims`. */
  int64_t batch_size;     /**< The number of members. Required if no argument is batched. */
  int64_t randomness;     /**< A `DROPJIT_RANDOMNESS_` value, for unbatched keys. */
} dropjit_vmap_options;

/** Creates a function that applies `function` to each member of a batch. `options` may be null. */
DROPJIT_API dropjit_status dropjit_vmap(const dropjit_function* function,
                                        const dropjit_vmap_options* options,
                                        dropjit_function** batched);

/** Creates a function from the text that `dropjit_program` wrote, which is `length` bytes long. The
 * function accepts only the dtypes and shapes that it was traced with. */
DROPJIT_API dropjit_status dropjit_load(const char* text, size_t length,
                                        dropjit_function** function);

/** @} */

/** @defgroup c_arguments Arguments, settings and types
 * The structs that describe a call's arguments, an operation's settings and a value's type.
 * @{ */

/** The kinds of `dropjit_argument`. Each kind uses one of the struct's other fields. */
enum {
  DROPJIT_ARGUMENT_TENSOR = 0,  /**< A tensor, a key or an array of keys, in `tensor`. */
  DROPJIT_ARGUMENT_BOOL = 1,    /**< A host scalar that is true if `integer` is not 0. */
  DROPJIT_ARGUMENT_INTEGER = 2, /**< An integer host scalar, in `integer`. */
  DROPJIT_ARGUMENT_REAL = 3     /**< A floating-point host scalar, in `real`. */
};

/** One argument of a call: a tensor or a host scalar. The fields that its kind does not use must be
 * zero. */
typedef struct dropjit_argument {
  int64_t kind;                 /**< A `DROPJIT_ARGUMENT_` value. */
  const dropjit_tensor* tensor; /**< The tensor, for `DROPJIT_ARGUMENT_TENSOR`. */
  int64_t integer;              /**< The value of a bool or an integer. */
  double real;                  /**< The value of a floating-point number. */
} dropjit_argument;

/** The kinds of `dropjit_setting`. */
enum {
  DROPJIT_SETTING_NONE = 0,    /**< Leaves out an optional setting. */
  DROPJIT_SETTING_BOOL = 1,    /**< A flag that is true if `integer` is not 0. */
  DROPJIT_SETTING_INTEGER = 2, /**< An integer, in `integer`. */
  DROPJIT_SETTING_LIST = 3,    /**< The `count` integers at `list`: a shape, or axes. */
  DROPJIT_SETTING_STRING = 4   /**< A string, such as the name of a dtype, in `string`. */
};

/** An operation's argument that is fixed in the trace, such as an axis. The fields that its kind
 * does not use must be zero. */
typedef struct dropjit_setting {
  int32_t kind;        /**< A `DROPJIT_SETTING_` value. */
  int32_t count;       /**< The length of `list`. */
  const int64_t* list; /**< The integers of a list. */
  int64_t integer;     /**< The value of a flag or an integer. */
  const char* string;  /**< The value of a string, ending in NUL. */
} dropjit_setting;

/** A dtype and a shape. */
typedef struct dropjit_type {
  struct {
    uint8_t code;      /**< The kind of number, such as `DROPJIT_DL_FLOAT`. */
    uint8_t bits;      /**< The size of an element in bits. */
    uint16_t lanes;    /**< Always 1. */
  } dtype;             /**< The type of each element, as in `dropjit_tensor`. */
  int32_t ndim;        /**< The number of axes. */
  int64_t shape[16];   /**< The extent of each axis, in the first `ndim` entries. */
  char dtype_name[16]; /**< The dtype's name, such as "float32", for use in a setting. */
} dropjit_type;

/** @} */

/** @defgroup c_tracing Tracing
 * Applying operations and functions to values, inside a body.
 *
 * These functions work only inside a `dropjit_body`, on its thread. They zero their results if
 * they fail. The first dropjit call that fails inside a body fails the whole trace, and these
 * functions then all return the same error. So a body need not check their statuses.
 *
 * A function that gives several results writes them to an array with room for `capacity` items,
 * and their number to `*count`. If `count` is null, there must be exactly `capacity` results.
 * @{ */

/** Makes a value from a host scalar, or from a single key in host memory. */
DROPJIT_API dropjit_status dropjit_constant(const dropjit_argument* constant, dropjit_value* value);

/** Gets the dtype and shape of `value`. The shape leaves out any batch axes, and the trailing 2 of
 * keys. */
DROPJIT_API dropjit_status dropjit_value_type(dropjit_value value, dropjit_type* type);

/** Applies the operation called `name`. docs/c-tracing.md lists each operation's operands and
 * settings. To leave out an optional one, pass 0 for an operand or `DROPJIT_SETTING_NONE` for a
 * setting, or leave it off the end of its list. */
DROPJIT_API dropjit_status dropjit_apply(const char* name, const dropjit_value* operands,
                                         int32_t operand_count, const dropjit_setting* settings,
                                         int32_t setting_count, dropjit_value* results,
                                         int32_t capacity, int32_t* count);

/** Applies a function to values. It may be traced, batched, loaded or a pullback. */
DROPJIT_API dropjit_status dropjit_apply_function(const dropjit_function* function,
                                                  const dropjit_value* arguments,
                                                  int32_t argument_count, dropjit_value* results,
                                                  int32_t capacity, int32_t* count);

/** Applies `function` to `primals`, and creates its backward pass in `*pullback`. The primals must
 * be floating-point. The pullback takes a cotangent, or gradient, for each floating-point result,
 * and returns a gradient for each primal. It always uses this call's masks, even under
 * `dropjit_vmap`. You can apply it for as long as the results are valid, and destroy it at any
 * time. */
DROPJIT_API dropjit_status dropjit_vjp(const dropjit_function* function,
                                       const dropjit_value* primals, int32_t primal_count,
                                       dropjit_value* results, int32_t capacity, int32_t* count,
                                       dropjit_function** pullback);

/** Sets the results of the running body. Call it once in each run of the body. */
DROPJIT_API dropjit_status dropjit_return(const dropjit_value* results, int32_t result_count);

/** @} */

/** @defgroup c_compiled Compiled functions
 * Compiling, calling and inspecting functions of your own.
 *
 * A function that gives text writes it with a final NUL, to a buffer of `capacity` bytes. Unless
 * `length` is null, `*length` gets the text's length without the NUL. To learn only the length,
 * pass a null buffer and a capacity of 0.
 * @{ */

/** A handle to a function that is traced and compiled on the first call with each combination of
 * dtypes, shapes and strides. It may outlive its runtime's handle: until it is destroyed, it keeps
 * the runtime's kernels alive and may call the runtime's callbacks. */
typedef struct dropjit_compiled dropjit_compiled;

/** How a function is compiled. */
typedef struct dropjit_jit_options {
  size_t size; /**< Set it to the `sizeof` of this struct. */
  /** The function's name in errors, the log and the cache. By default "program". */
  const char* name;
} dropjit_jit_options;

/** Wraps `function` so that you can call it on tensors. Nothing is traced or compiled until it is
 * needed. `options` may be null. */
DROPJIT_API dropjit_status dropjit_jit(dropjit_runtime* runtime, const dropjit_function* function,
                                       const dropjit_jit_options* options,
                                       dropjit_compiled** compiled);

/** Frees a compiled function. No call may be using it. Does nothing if `compiled` is null. */
DROPJIT_API void dropjit_compiled_destroy(dropjit_compiled* compiled);

/** Where a call runs. */
typedef struct dropjit_call_options {
  size_t size;  /**< Set it to the `sizeof` of this struct. */
  void* stream; /**< The `CUstream` to launch on. The default stream if null. */
} dropjit_call_options;

/** Runs the function, and writes its results to `outputs`. An output must be either exactly the
 * same view as an argument, or not overlap that argument at all. A new key or host scalar needs no
 * new kernel. `options` may be null. */
DROPJIT_API dropjit_status dropjit_call(const dropjit_compiled* compiled,
                                        const dropjit_argument* arguments, int32_t argument_count,
                                        const dropjit_tensor* const* outputs, int32_t output_count,
                                        const dropjit_call_options* options);

/** Compiles and loads the kernels for a call, without running them. `dropjit_call` with the same
 * parameters then compiles nothing. */
DROPJIT_API dropjit_status dropjit_prepare(const dropjit_compiled* compiled,
                                           const dropjit_argument* arguments,
                                           int32_t argument_count,
                                           const dropjit_tensor* const* outputs,
                                           int32_t output_count,
                                           const dropjit_call_options* options);

/** Gets the dtype and shape that each output must have. The shape of keys includes the trailing 2.
 * It compiles nothing, and the `data` of a tensor argument may be null.
 *
 * `types` has room for `capacity` items, and `*count` gets the number of outputs. If `count` is
 * null, there must be exactly `capacity` outputs. To learn only their number, pass null for
 * `types` and a capacity of 0. */
DROPJIT_API dropjit_status dropjit_result_types(const dropjit_compiled* compiled,
                                                const dropjit_argument* arguments,
                                                int32_t argument_count, dropjit_type* types,
                                                int32_t capacity, int32_t* count);

/** Writes the traced operations as text, which `dropjit_load` reads in any process. The program is
 * for the dtypes and shapes of `arguments`. The `data` of a tensor argument may be null. */
DROPJIT_API dropjit_status dropjit_program(const dropjit_compiled* compiled,
                                           const dropjit_argument* arguments,
                                           int32_t argument_count, char* text, size_t capacity,
                                           size_t* length);

/** Writes the names of the operations that `dropjit_apply` takes, sorted, one on each line. */
DROPJIT_API dropjit_status dropjit_operation_names(char* text, size_t capacity, size_t* length);

/** @} */

/* NOLINTEND(readability-identifier-naming, performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif
