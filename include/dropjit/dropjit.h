/* dropjit's C interface, for C99 and later. docs/embedding.md is its guide.
 *
 * Any number of threads may call any function at once. No function keeps a pointer that it is
 * given, except for callbacks and their context. A call that is refused has written to no
 * tensor. */

#ifndef DROPJIT_DROPJIT_H
#define DROPJIT_DROPJIT_H

#include <dropjit/export.h>

#include <stddef.h>
#include <stdint.h>

/* The dlpack.h that was included before this header is used, else the system's if there is one and
 * DROPJIT_NO_DLPACK is not defined. None is needed. */
#if !defined(DLPACK_DLPACK_H_) && !defined(DROPJIT_NO_DLPACK) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, performance-enum-size): this is C. */

/* Errors */

/** `DROPJIT_OK`, or one of the errors below. */
typedef int32_t dropjit_status;
enum {
  DROPJIT_OK = 0,
  DROPJIT_ERROR = 1, /**< The machine is at fault: memory, the CUDA driver, a callback. */
  DROPJIT_VALUE_ERROR =
      2,                 /**< A bad pointer, probability, shape, axis, layout, device or option. */
  DROPJIT_TYPE_ERROR = 3 /**< A dtype that is unknown, or wrong for its place. */
};

/** Why this thread's latest failed call failed, or "" if none has. Valid until the next failure. */
DROPJIT_API const char* dropjit_last_error(void);

/** The library's release, such as "0.1.0". */
DROPJIT_API const char* dropjit_version(void);

/* Tensors */

#ifdef DLPACK_DLPACK_H_
/** A strided view of the caller's memory. */
typedef DLTensor dropjit_tensor;
#else
/** A strided view of the caller's memory, with the fields and the layout of DLPack's `DLTensor`. */
typedef struct dropjit_tensor {
  void* data;
  struct {
    int32_t device_type; /**< `DROPJIT_DL_CPU` or `DROPJIT_DL_CUDA`. */
    int32_t device_id;
  } device;
  int32_t ndim;
  struct {
    uint8_t code; /**< `DROPJIT_DL_FLOAT` or one of its siblings. */
    uint8_t bits;
    uint16_t lanes; /**< Always 1. */
  } dtype;
  int64_t* shape;
  int64_t* strides;     /**< In elements. Row-major if null. */
  uint64_t byte_offset; /**< From `data` to the element whose indices are all zero. */
} dropjit_tensor;
#endif

/* DLPack's numbers, for those whose dlpack.h is missing or predates bool. */
#define DROPJIT_DL_CPU 1
#define DROPJIT_DL_CUDA 2
#define DROPJIT_DL_INT 0
#define DROPJIT_DL_UINT 1
#define DROPJIT_DL_FLOAT 2
#define DROPJIT_DL_BFLOAT 4
#define DROPJIT_DL_BOOL 6

/* Runtimes
 *
 * A struct that begins with `size` may gain fields in later releases. Set `size` to the struct's
 * `sizeof` and zero the fields that you do not use: zero always means the default. */

/** Compiles kernels and caches them. */
typedef struct dropjit_runtime dropjit_runtime;

/** What a runtime takes from its host. Callbacks may be called from any thread, several at once. */
typedef struct dropjit_runtime_options {
  size_t size;
  int32_t threads;             /**< By default `DROPJIT_NUM_THREADS`, else the cores available. */
  int32_t memory_only;         /**< Nonzero turns the disk cache off. */
  const char* cache_directory; /**< By default `DROPJIT_CACHE_DIR`, else under the XDG folder. */
  uint64_t cache_max_size;     /**< In bytes. By default `DROPJIT_CACHE_MAX_SIZE`, else 1 GiB. */
  void* context;               /**< The first argument of every callback. */
  /** Gives workspace for use on `stream`, aligned to 16 or more, or null if there is none. */
  void* (*allocate)(void* context, size_t bytes, int32_t device_type, int32_t device_id,
                    void* stream);
  /** Takes back what `allocate` gave, with the arguments that it was given. Set both or neither. */
  void (*deallocate)(void* context, void* memory, size_t bytes, int32_t device_type,
                     int32_t device_id, void* stream);
  /** Calls `task(work, i)` for each `i` below `count`, on any threads, and waits for them all. */
  void (*parallel_for)(void* context, int32_t count, void (*task)(void* work, int32_t index),
                       void* work);
  /** Takes one line of the log, without its newline. */
  void (*log)(void* context, const char* line);
} dropjit_runtime_options;

/** Makes a runtime. `options` may be null. On failure `*runtime` is null. */
DROPJIT_API dropjit_status dropjit_runtime_create(const dropjit_runtime_options* options,
                                                  dropjit_runtime** runtime);

/** Frees a runtime that no thread is using. Does nothing with null. */
DROPJIT_API void dropjit_runtime_destroy(dropjit_runtime* runtime);

/** What a runtime has done so far. */
typedef struct dropjit_stats {
  size_t size;
  uint64_t traces;      /**< Calls that were planned, for new shapes or options. */
  uint64_t launches;    /**< Kernels run. */
  uint64_t compiles;    /**< Kernels compiled. */
  uint64_t memory_hits; /**< Kernels that were needed and already loaded. */
  uint64_t disk_hits;   /**< Kernels read from the disk cache. */
} dropjit_stats;

/** Fills in as much of `stats` as its `size` has room for. */
DROPJIT_API dropjit_status dropjit_runtime_stats(const dropjit_runtime* runtime,
                                                 dropjit_stats* stats);

/* Keys on the host */

/** A key. An array of them is a uint64 tensor whose last extent is 2. */
typedef struct dropjit_key {
  uint64_t seed;
  uint64_t offset;
} dropjit_key;

/** The key `(seed, 0)`. */
DROPJIT_API dropjit_key dropjit_make_key(uint64_t seed);

/** A key that is independent of `key` and of every other `data`. */
DROPJIT_API dropjit_key dropjit_fold_in(dropjit_key key, uint64_t data);

/** Writes `dropjit_fold_in(key, i)` to `keys[i]` for each `i` below `count`. */
DROPJIT_API dropjit_status dropjit_split(dropjit_key key, int64_t count, dropjit_key* keys);

/** Views `*key` as the tensor that operations take. It goes with data on any device. */
DROPJIT_API dropjit_tensor dropjit_key_tensor(const dropjit_key* key);

/* Operations
 *
 * Each takes its inputs, then its outputs, then options that may be null. An output may be an
 * input, but may not partly overlap one. Keys are on the host or on the data's device. */

/** What a batched call does with a key that is not batched. */
enum {
  DROPJIT_RANDOMNESS_ERROR = 0,    /**< Drawing from it is an error. */
  DROPJIT_RANDOMNESS_SAME = 1,     /**< Every member gets the key, and so the same mask. */
  DROPJIT_RANDOMNESS_DIFFERENT = 2 /**< Member `i` gets `dropjit_fold_in(key, i)`. */
};

/** In `in_dims` and `out_dims`, marks a tensor that all members share. */
#define DROPJIT_UNBATCHED INT32_MIN

/** How a call is batched and where it runs. It is batched if it has `in_dims` or a `batch_size`. */
typedef struct dropjit_options {
  size_t size;
  void* stream; /**< The `CUstream` to launch on. The default stream if null. */

  /** The batch axis of each input tensor, in order. Negative axes count from the end, and a key
   * array's trailing 2 is not an axis. If null, no input is batched. */
  const int32_t* in_dims;
  const int32_t* out_dims; /**< The batch axis of each output. If null, 0 for all. */
  int32_t in_dims_count;   /**< The length of `in_dims`. */
  int32_t out_dims_count;  /**< The length of `out_dims`. */
  int64_t batch_size;      /**< Needed when no input is batched. */
  int32_t randomness;      /**< `DROPJIT_RANDOMNESS_ERROR` or one of its siblings. */

  int32_t eval; /**< Nonzero drops nothing, as `train=false` does. */
  /** Takes the place of `p`, so that each member can have its own. It is the last input tensor. */
  const dropjit_tensor* p;

  /* For `DROPJIT_DROPOUT` alone. Each has `member_rank` entries: one per axis of a member. */
  const int64_t* mask_shape;   /**< Draws a mask of this shape and broadcasts it. */
  const int64_t* global_shape; /**< Makes `x` a window of a tensor of this shape. */
  const int64_t* offset;       /**< Where the window starts. At the origin if null. */
  int32_t member_rank;

  /** Nonzero compiles and loads what the call needs and runs nothing. It then compiles no more. */
  int32_t prepare;
} dropjit_options;

/** A member of the dropout family. */
typedef int32_t dropjit_variant;
enum {
  DROPJIT_DROPOUT = 0,              /**< One draw for each element. */
  DROPJIT_FEATURE_DROPOUT = 1,      /**< One draw for each `(N, C)` of an `(N, C, ...)` member. */
  DROPJIT_DROPOUT1D = 2,            /**< The last axis shares a draw. */
  DROPJIT_DROPOUT2D = 3,            /**< The last two axes share a draw. */
  DROPJIT_DROPOUT3D = 4,            /**< The last three axes share a draw. */
  DROPJIT_ALPHA_DROPOUT = 5,        /**< Keeps the mean and the variance of a SELU network. */
  DROPJIT_FEATURE_ALPHA_DROPOUT = 6 /**< The same, with one draw for each `(N, C)`. */
};

/** Drops from `x` with probability `p`, and rescales the rest. */
DROPJIT_API dropjit_status dropjit_dropout(dropjit_runtime* runtime, dropjit_variant variant,
                                           const dropjit_tensor* key, const dropjit_tensor* x,
                                           double p, const dropjit_tensor* y,
                                           const dropjit_options* options);

/** The gradient of `dropjit_dropout`, given the same variant, key, `p` and options. `grad_y` has
 * the shape of `y`, and `grad_x` that of `x`: where the members share `x`, it is their sum. */
DROPJIT_API dropjit_status dropjit_dropout_backward(dropjit_runtime* runtime,
                                                    dropjit_variant variant,
                                                    const dropjit_tensor* key,
                                                    const dropjit_tensor* grad_y, double p,
                                                    const dropjit_tensor* grad_x,
                                                    const dropjit_options* options);

/** `DROPJIT_DROPOUT`, and its bool mask. */
DROPJIT_API dropjit_status dropjit_native_dropout(
    dropjit_runtime* runtime, const dropjit_tensor* key, const dropjit_tensor* x, double p,
    const dropjit_tensor* y, const dropjit_tensor* mask, const dropjit_options* options);

/** `grad_y * mask * scale`, broadcast. A numeric mask counts by its value. */
DROPJIT_API dropjit_status dropjit_native_dropout_backward(dropjit_runtime* runtime,
                                                           const dropjit_tensor* grad_y,
                                                           const dropjit_tensor* mask, double scale,
                                                           const dropjit_tensor* grad_x,
                                                           const dropjit_options* options);

/** `DROPJIT_DROPOUT` with the key `fold_in(generator, 0)`. `next` gets `fold_in(generator, 1)`, and
 * is on the data's device. If `generator` and `next` are both null, `y` gets `x`. */
DROPJIT_API dropjit_status dropjit_pure_dropout(dropjit_runtime* runtime,
                                                const dropjit_tensor* generator,
                                                const dropjit_tensor* x, double p,
                                                const dropjit_tensor* y, const dropjit_tensor* next,
                                                const dropjit_options* options);

/** Casts `x` to the dtype of `y`, rounding to nearest even. */
DROPJIT_API dropjit_status dropjit_to(dropjit_runtime* runtime, const dropjit_tensor* x,
                                      const dropjit_tensor* y, const dropjit_options* options);

/** `dropjit_fold_in` on the device of `folded`, for keys and integers that broadcast. */
DROPJIT_API dropjit_status dropjit_fold_in_tensor(dropjit_runtime* runtime,
                                                  const dropjit_tensor* key,
                                                  const dropjit_tensor* data,
                                                  const dropjit_tensor* folded,
                                                  const dropjit_options* options);

/** `dropjit_split` on the device of `keys`, for one key or many. The new axis comes first. */
DROPJIT_API dropjit_status dropjit_split_tensor(dropjit_runtime* runtime, const dropjit_tensor* key,
                                                int64_t count, const dropjit_tensor* keys,
                                                const dropjit_options* options);

/* Functions
 *
 * A function of your own is a callback that applies operations to values. docs/c-tracing.md is the
 * guide, and lists what each operation takes.
 *
 * A handle that a call gives is yours to destroy, and is null if the call failed. Whatever was made
 * from it keeps working after that, so handles may be destroyed in any order.
 *
 * A list is written to an array with room for `capacity` items, and its length to `*count`. If
 * `count` is null, the list must have exactly `capacity` items. */

/** A tensor in a trace: a dtype and a shape, with no data. It is valid until the callback that made
 * it returns, on that thread alone, and needs no freeing. 0 stands for none. */
typedef uint64_t dropjit_value;

/** A function from values to values: what `dropjit_jit` compiles, and the transforms take. */
typedef struct dropjit_function dropjit_function;

/** Traces a function: applies operations to `arguments`, and ends with `dropjit_return`. Any thread
 * that meets new argument types calls it, so it must do the same each time. */
typedef dropjit_status (*dropjit_body)(void* context, const dropjit_value* arguments,
                                       int32_t argument_count);

/** Makes a function of `argument_count` arguments. `release` may be null. If this succeeds, it is
 * called once, when the function and all that was made from it have been destroyed. */
DROPJIT_API dropjit_status dropjit_function_create(dropjit_body body, int32_t argument_count,
                                                   void* context, void (*release)(void* context),
                                                   dropjit_function** function);

/** Frees a function's handle, which no other thread is using. Does nothing with null. */
DROPJIT_API void dropjit_function_destroy(dropjit_function* function);

/** How `dropjit_vmap` finds the batch and where it puts it. Negative axes count from the end. */
typedef struct dropjit_vmap_options {
  size_t size;
  /** The batch axis of each argument, or `DROPJIT_UNBATCHED`. If null, 0 for all. */
  const int32_t* in_dims;
  const int32_t* out_dims; /**< The same for each result. */
  int32_t in_dims_count;   /**< The length of `in_dims`. */
  int32_t out_dims_count;  /**< The length of `out_dims`. */
  int64_t batch_size;      /**< Needed when no argument is batched. */
  int64_t randomness;      /**< `DROPJIT_RANDOMNESS_ERROR` or one of its siblings. */
} dropjit_vmap_options;

/** Makes the function that applies `function` to each member of a batch. `options` may be null. */
DROPJIT_API dropjit_status dropjit_vmap(const dropjit_function* function,
                                        const dropjit_vmap_options* options,
                                        dropjit_function** batched);

/** Makes a function from `length` bytes of the text that `dropjit_program` gives. */
DROPJIT_API dropjit_status dropjit_load(const char* text, size_t length,
                                        dropjit_function** function);

/* Arguments, settings and types */

/** The kinds of `dropjit_argument`. */
enum {
  DROPJIT_ARGUMENT_TENSOR = 0,  /**< `tensor`, which may be a key or an array of keys. */
  DROPJIT_ARGUMENT_BOOL = 1,    /**< A host scalar: whether `integer` is not 0. */
  DROPJIT_ARGUMENT_INTEGER = 2, /**< A host scalar: `integer`. */
  DROPJIT_ARGUMENT_REAL = 3     /**< A host scalar: `real`. */
};

/** A tensor or a host scalar. The fields that its kind does not use must be zero. */
typedef struct dropjit_argument {
  int64_t kind;
  const dropjit_tensor* tensor;
  int64_t integer;
  double real;
} dropjit_argument;

/** The kinds of `dropjit_setting`. */
enum {
  DROPJIT_SETTING_NONE = 0,    /**< Leaves out an optional setting. */
  DROPJIT_SETTING_BOOL = 1,    /**< Whether `integer` is not 0. */
  DROPJIT_SETTING_INTEGER = 2, /**< `integer`. */
  DROPJIT_SETTING_LIST = 3,    /**< The `count` integers at `list`: a shape, or axes. */
  DROPJIT_SETTING_STRING = 4   /**< `string`, such as the name of a dtype. */
};

/** An operation's argument that is fixed in the trace. The fields that its kind does not use must
 * be zero. */
typedef struct dropjit_setting {
  int32_t kind;
  int32_t count;
  const int64_t* list;
  int64_t integer;
  const char* string;
} dropjit_setting;

/** A dtype and a shape. */
typedef struct dropjit_type {
  struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
  } dtype; /**< As in a tensor. */
  int32_t ndim;
  int64_t shape[16];
  char dtype_name[16]; /**< As a setting takes it, such as "float32". */
} dropjit_type;

/* Tracing
 *
 * These work only inside a `dropjit_body`, on its thread, and zero their results if they fail. The
 * first call of dropjit that fails there fails the trace, and these then all repeat its error. So a
 * body need check none of them. */

/** Makes a value of a host scalar, or of one key on the host. */
DROPJIT_API dropjit_status dropjit_constant(const dropjit_argument* constant, dropjit_value* value);

/** Gives the type of one batch member of `value`. The shape of keys leaves out the trailing 2. */
DROPJIT_API dropjit_status dropjit_value_type(dropjit_value value, dropjit_type* type);

/** Applies the operation called `name`. An optional operand or setting may be none, or be left off
 * the end. */
DROPJIT_API dropjit_status dropjit_apply(const char* name, const dropjit_value* operands,
                                         int32_t operand_count, const dropjit_setting* settings,
                                         int32_t setting_count, dropjit_value* results,
                                         int32_t capacity, int32_t* count);

/** Applies a function, however it was made. */
DROPJIT_API dropjit_status dropjit_apply_function(const dropjit_function* function,
                                                  const dropjit_value* arguments,
                                                  int32_t argument_count, dropjit_value* results,
                                                  int32_t capacity, int32_t* count);

/** Applies `function` to `primals`, which are floats. `*pullback` takes a cotangent for each float
 * result and gives a gradient for each primal, with this call's masks under whatever vmap. It can
 * be applied for as long as the results are valid, and destroyed at any time. */
DROPJIT_API dropjit_status dropjit_vjp(const dropjit_function* function,
                                       const dropjit_value* primals, int32_t primal_count,
                                       dropjit_value* results, int32_t capacity, int32_t* count,
                                       dropjit_function** pullback);

/** Names the results of the running body, once. */
DROPJIT_API dropjit_status dropjit_return(const dropjit_value* results, int32_t result_count);

/* Compiled functions
 *
 * A text is written with a final NUL, and `*length`, unless that is null, gets its length without
 * the NUL. To learn only the length of a text or of the result types, pass null and a capacity of
 * 0. */

/** A function that is traced and compiled when it first meets each combination of dtypes, shapes
 * and strides. It keeps the runtime's kernels, and calls its callbacks, until it is destroyed. */
typedef struct dropjit_compiled dropjit_compiled;

/** How a function is compiled. */
typedef struct dropjit_jit_options {
  size_t size;
  const char* name; /**< Names it in errors, the log and the cache. By default "program". */
} dropjit_jit_options;

/** Wraps `function`. Nothing is traced before it is first needed. `options` may be null. */
DROPJIT_API dropjit_status dropjit_jit(dropjit_runtime* runtime, const dropjit_function* function,
                                       const dropjit_jit_options* options,
                                       dropjit_compiled** compiled);

/** Frees a compiled function that no call is using. Does nothing with null. */
DROPJIT_API void dropjit_compiled_destroy(dropjit_compiled* compiled);

/** Where a call runs. */
typedef struct dropjit_call_options {
  size_t size;
  void* stream; /**< The `CUstream` to launch on. The default stream if null. */
} dropjit_call_options;

/** Runs the function into `outputs`. An output may be an input, but may not partly overlap one.
 * Another key or host scalar compiles nothing. `options` may be null. */
DROPJIT_API dropjit_status dropjit_call(const dropjit_compiled* compiled,
                                        const dropjit_argument* arguments, int32_t argument_count,
                                        const dropjit_tensor* const* outputs, int32_t output_count,
                                        const dropjit_call_options* options);

/** Compiles and loads what that call needs, and runs nothing. The call then compiles no more. */
DROPJIT_API dropjit_status dropjit_prepare(const dropjit_compiled* compiled,
                                           const dropjit_argument* arguments,
                                           int32_t argument_count,
                                           const dropjit_tensor* const* outputs,
                                           int32_t output_count,
                                           const dropjit_call_options* options);

/** Lists the type that each output must have. That of keys has the trailing 2. Compiles nothing.
 * Here and in `dropjit_program`, a tensor's `data` may be null. */
DROPJIT_API dropjit_status dropjit_result_types(const dropjit_compiled* compiled,
                                                const dropjit_argument* arguments,
                                                int32_t argument_count, dropjit_type* types,
                                                int32_t capacity, int32_t* count);

/** Writes the program for arguments of these types, as `dropjit_load` reads it in any process. */
DROPJIT_API dropjit_status dropjit_program(const dropjit_compiled* compiled,
                                           const dropjit_argument* arguments,
                                           int32_t argument_count, char* text, size_t capacity,
                                           size_t* length);

/** Writes the names that `dropjit_apply` takes, sorted, each followed by a newline. */
DROPJIT_API dropjit_status dropjit_operation_names(char* text, size_t capacity, size_t* length);

/* NOLINTEND(readability-identifier-naming, performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif
