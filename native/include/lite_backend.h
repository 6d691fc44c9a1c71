/* What a backend implements to run Lite's ops: one table of functions, `lite_backend`.
 *
 * A backend links against nothing of Lite's. lite_params.h reads an op's params. */
#ifndef LITE_BACKEND_H
#define LITE_BACKEND_H

#include "lite.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It changes when a backend that was built with an earlier header could no longer work. */
#define LITE_BACKEND_ABI_VERSION 1

/* A shared library exports `const lite_backend* lite_backend_entry(void)`, marked with this. */
#ifndef _WIN32
#define LITE_BACKEND_EXPORT __attribute__((visibility("default")))
#else
#define LITE_BACKEND_EXPORT __declspec(dllexport)
#endif

/* A function that fails writes the cause here, as UTF-8 that ends with a NUL. It returns
 * LITE_ERROR_MEMORY for a lack of memory, and any other status for the rest. */
typedef struct lite_error {
  char message[512];
} lite_error;

/* A position in a buffer from `allocate`. For a backend that works in host memory, `buffer` is an
 * address and `offset` is 0. */
typedef struct lite_location {
  void* buffer;
  size_t offset;
} lite_location;

typedef enum lite_buffer_use {
  LITE_BUFFER_ACTIVATIONS = 0, /* An arena, scratch, a cache, an input or an output. */
  LITE_BUFFER_CONSTANT = 1,    /* A weight, which is written once. A model has many small ones. */
  LITE_BUFFER_SHARED = 2       /* An input or an output that the host uses in place. */
} lite_buffer_use;

/* A dense row-major array. Ops that use the same value point to the same struct.
 *
 * Until `reshape`, a size is -1 unless Lite knows it to be fixed. It always knows a constant's, and
 * in a run that is offered to `claim` it knows all that do not follow the model's inputs.
 * `location` is set in `run`, for those of the call's inputs and outputs that are not empty. */
typedef struct lite_value {
  lite_dtype dtype;
  int rank;
  int64_t shape[LITE_MAX_RANK];
  size_t bytes;
  const void* constant; /* A weight's elements in host memory, while the kernel lives. Or null. */
  lite_location location;
} lite_value;

typedef struct lite_op {
  const char* type; /* Such as "conv". */
  const void* param;
  size_t param_size;
  const lite_value* const* inputs;
  size_t input_count;
  const lite_value* const* outputs;
  size_t output_count;
} lite_op;

/* What a kernel does: one op, or a claimed run of them in order. It is valid until the function
 * that it is given to returns.
 *
 * For one op, `inputs` and `outputs` are the op's. An element-wise op's output, or a scatter's, may
 * be one of its inputs. For a claimed run, they are the values that it takes from other ops and
 * leaves for them, and never overlap. Its constants and inner values get no location. */
typedef struct lite_call {
  const lite_op* ops;
  size_t op_count;
  const lite_value* const* inputs;
  size_t input_count;
  const lite_value* const* outputs;
  size_t output_count;
  const int64_t* registers; /* From `reshape` on, the sizes that a param's lite_dim stands for. */
  size_t register_count;
  lite_location scratch; /* In `run`, the bytes that `reshape` asked for. */
} lite_call;

typedef struct lite_device_options {
  size_t struct_size;
  int device;               /* Which of the backend's devices, as in the target "name:1". */
  int threads;              /* The most that the app wants used. */
  const char* cache_folder; /* Where compiled code may be kept, as UTF-8. Null for nowhere. */
} lite_device_options;

/* It starts as zeros, and `open` fills it in. */
typedef struct lite_device_info {
  void* device;          /* What the other functions receive. */
  int shares_memory;     /* Whether `allocate` can make a LITE_BUFFER_SHARED. */
  char description[256]; /* For people, such as the hardware's name. */
} lite_device_info;

/* Set `abi_version` and `struct_size`. A function that is null is one that the backend does
 * without, and only `supports` or `claim`, `create_kernel` and `run` are always needed. The table
 * must outlive every predictor that uses it.
 *
 * A device serves one load and all its clones, from any threads at once. A context is one
 * predictor's queue, which one thread at a time uses. No function may throw or call Lite. */
typedef struct lite_backend {
  uint32_t abi_version; /* LITE_BACKEND_ABI_VERSION */
  uint32_t struct_size; /* sizeof(lite_backend), which may grow within a version. */
  const char* name;     /* Its target's. */
  /* The ops that it may support, ending with null. It is asked about no others. */
  const char* const* op_types;

  /* If `open` fails, the target is unavailable. All else is freed before `close`. */
  lite_status (*open)(const lite_device_options* options, lite_device_info* info,
                      lite_error* error);
  void (*close)(void* device);
  lite_status (*create_context)(void* device, void** context, lite_error* error);
  void (*free_context)(void* context);

  /* Without these five, kernels work in host memory. A shared buffer sets `*mapped` to its host
   * address, which is aligned to LITE_BUFFER_ALIGNMENT. Queued work may still use a buffer that is
   * freed. `write` and `read` follow the work queued so far, and are complete on return. `copy` is
   * queued, or recorded, as a kernel is. */
  lite_status (*allocate)(void* device, size_t bytes, lite_buffer_use use, void** buffer,
                          void** mapped, lite_error* error);
  void (*free_buffer)(void* device, void* buffer);
  lite_status (*write)(void* context, lite_location to, const void* from, size_t bytes,
                       lite_error* error);
  lite_status (*read)(void* context, void* to, lite_location from, size_t bytes, lite_error* error);
  lite_status (*copy)(void* context, lite_location to, lite_location from, size_t bytes,
                      lite_error* error);
  /* Waits for the queued work, and reports its failure. Kernels that work in host memory must have
   * finished when `run` returns. */
  lite_status (*synchronize)(void* context, lite_error* error);

  /* Whether it can run the op with these params and types. If not, the next target is asked. */
  int (*supports)(void* device, const lite_op* op);
  /* Returns how many of the ops, from the first, it takes as one kernel. With 0, `supports` is
   * asked about the first. The offer ends before control flow, a cache or an unlisted type. */
  size_t (*claim)(void* device, const lite_op* ops, size_t count);
  /* Runs once for a predictor and its clones. */
  lite_status (*create_kernel)(void* device, const lite_call* call, void** kernel,
                               lite_error* error);
  /* Gives each predictor a kernel of its own, which is freed before `kernel`. Without this they
   * all use `kernel`, which `reshape` and `run` must then leave as it is. */
  lite_status (*clone_kernel)(const void* kernel, void* context, void** clone, lite_error* error);
  void (*free_kernel)(void* kernel);
  const char* (*kernel_name)(const void* kernel);
  /* Runs when shapes change. A file may be damaged, so it must check that they fit the op. It and
   * `run` are skipped when every output is empty. */
  lite_status (*reshape)(void* context, void* kernel, const lite_call* call, size_t* scratch_bytes,
                         lite_error* error);
  /* Does the work, queues it or records it. Locations may differ from one run to the next. */
  lite_status (*run)(void* context, void* kernel, const lite_call* call, lite_error* error);

  /* With these four, and memory of its own, `run` is called only for new shapes or locations.
   * Between the first two, `run` and `copy` are recorded and not done. `end_recording` follows even
   * a failed `run`. `replay` queues a recording, and never one that uses a freed buffer. Queued
   * work may still use a recording that is freed. */
  lite_status (*begin_recording)(void* context, lite_error* error);
  lite_status (*end_recording)(void* context, void** recording, lite_error* error);
  lite_status (*replay)(void* context, void* recording, lite_error* error);
  void (*free_recording)(void* context, void* recording);

  /* Returns the name of the context's counter of that number, or null past the last. */
  const char* (*counter)(void* context, size_t index, uint64_t* count);
} lite_backend;

#ifdef __cplusplus
}
#endif

#endif /* LITE_BACKEND_H */
