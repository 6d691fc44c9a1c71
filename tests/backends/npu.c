/* Takes runs of sums, products, softmaxes and reshapes as one kernel, as an NPU's compiler would.
 *
 * NPU_FAULT names a function that fails, or a way to go wrong. -DHOST_MEMORY drops its own. */
#include <lite_params.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMostOps = 8 };
static uint64_t live, runs, static_sizes;

static int is_fault(const char* name) {
  const char* fault = getenv("NPU_FAULT");
  return fault && !strcmp(fault, name);
}

static lite_status make(const char* name, size_t bytes, void** made, lite_error* error) {
  snprintf(error->message, sizeof error->message, "the NPU refuses to %s", name);
  if (is_fault(name)) return strcmp(name, "allocate") ? LITE_ERROR_RUN : LITE_ERROR_MEMORY;
  if (made) *made = malloc(bytes), __atomic_add_fetch(&live, 1, __ATOMIC_RELAXED);
  return LITE_OK;
}

static void unmake(void* made) { free(made), __atomic_sub_fetch(&live, 1, __ATOMIC_RELAXED); }
LITE_BACKEND_EXPORT uint64_t npu_live_objects(void) { return live; }

static lite_status open_device(const lite_device_options* options, lite_device_info* info,
                               lite_error* error) {
  snprintf(info->description, sizeof info->description, "unit %d, cache in %s", options->device,
           options->cache_folder ? options->cache_folder : "none");
  return make("open", 1, &info->device, error);
}

static lite_status create_context(void* device, void** context, lite_error* error) {
  return make("create_context", 1, context, error);
}

static char* at(lite_location location) { return (char*)location.buffer + location.offset; }

#ifndef HOST_MEMORY
static lite_status allocate(void* device, size_t bytes, lite_buffer_use use, void** buffer,
                            void** mapped, lite_error* error) {
  return make("allocate", bytes, buffer, error);
}

static void free_buffer(void* device, void* buffer) { unmake(buffer); }

static lite_status upload(void* context, lite_location to, const void* from, size_t bytes,
                          lite_error* error) {
  return memcpy(at(to), from, bytes), LITE_OK;
}

static lite_status download(void* context, void* to, lite_location from, size_t bytes,
                            lite_error* error) {
  return memcpy(to, at(from), bytes), LITE_OK;
}

static lite_status copy(void* context, lite_location to, lite_location from, size_t bytes,
                        lite_error* error) {
  if (is_fault("lose offsets")) from.offset = 0;
  return memcpy(at(to), at(from), bytes), LITE_OK;
}
#endif

/* The function of a program that is one sum or product of two operands, and otherwise 0. */
static int function_of(const lite_op* op) {
  lite_elementwise_param param;
  lite_step step;
  if (!lite_read_elementwise_param(lite_param_of(op), &param) || param.program.count != 1) return 0;
  if (!lite_read_step(lite_table_at(param.program, 0), &step) || op->input_count != 2) return 0;
  const int is_known = step.fn == LITE_FN_ADD || step.fn == LITE_FN_MUL;
  return is_known && lite_int_at(step.args, 0) + lite_int_at(step.args, 1) == 1 ? step.fn : 0;
}

static int takes(const lite_op* op) {
  lite_softmax_param softmax;
  if (op->outputs[0]->dtype != LITE_FLOAT32) return 0;
  if (!strcmp(op->type, "reshape")) return 1;
  if (!strcmp(op->type, "elementwise")) return function_of(op);
  return lite_read_softmax_param(lite_param_of(op), &softmax) &&
         softmax.axis == op->inputs[0]->rank - 1;
}

static size_t claim(void* device, const lite_op* ops, size_t count) {
  size_t taken = 0;
  while (taken < count && taken < kMostOps && takes(&ops[taken])) ++taken;
  return is_fault("claim too much") ? count + 1 : taken;
}

static lite_status create_kernel(void* device, const lite_call* call, void** kernel,
                                 lite_error* error) {
  const lite_value* last = call->ops[call->op_count - 1].outputs[0];
  for (int axis = 0; axis < last->rank; ++axis) static_sizes += last->shape[axis] >= 0;
  return make("create_kernel", 1, kernel, error);
}

static lite_status clone_kernel(const void* kernel, void* context, void** clone,
                                lite_error* error) {
  return make("clone_kernel", sizeof(size_t) * kMostOps, clone, error);
}

/* Each clone notes where its inner values lie in the scratch. */
static lite_status reshape(void* context, void* kernel, const lite_call* call,
                           size_t* scratch_bytes, lite_error* error) {
  for (size_t i = 0; i < call->op_count; ++i) {
    ((size_t*)kernel)[i] = *scratch_bytes;
    *scratch_bytes += call->ops[i].outputs[0]->bytes;
  }
  return make("reshape", 0, NULL, error);
}

static float* floats_of(const lite_value* value, const size_t* offsets, const lite_call* call) {
  for (size_t i = 0; i < call->op_count; ++i) {
    if (call->ops[i].outputs[0] == value) return (float*)(at(call->scratch) + offsets[i]);
  }
  return (float*)(value->constant ? value->constant : at(value->location));
}

static size_t broadcast_index(size_t index, const lite_value* whole, const lite_value* part) {
  size_t own = 0, stride = 1;
  for (int back = 1; back <= part->rank; ++back) {
    const size_t size = whole->shape[whole->rank - back], length = part->shape[part->rank - back];
    own += index % size % length * stride;
    index /= size, stride *= length;
  }
  return own;
}

static void compute(const lite_op* op, const size_t* offsets, const lite_call* call) {
  const lite_value* result = op->outputs[0];
  const float* x = floats_of(op->inputs[0], offsets, call);
  float* y = floats_of(result, offsets, call);
  const size_t count = result->bytes / sizeof *y;
  if (!strcmp(op->type, "reshape")) {
    memcpy(y, x, result->bytes);
  } else if (!strcmp(op->type, "elementwise")) {
    const float* other = floats_of(op->inputs[1], offsets, call);
    const int adds = function_of(op) == LITE_FN_ADD;
    for (size_t i = 0; i < count; ++i) {
      const float a = x[broadcast_index(i, result, op->inputs[0])];
      const float b = other[broadcast_index(i, result, op->inputs[1])];
      y[i] = adds ? a + b : a * b;
    }
  } else {
    const size_t length = result->shape[result->rank - 1];
    for (size_t row = 0; row < count; row += length) {
      double largest = -INFINITY, sum = is_fault("be wrong") ? 1e-3 : 0;
      for (size_t i = row; i < row + length; ++i) largest = fmax(largest, x[i]);
      for (size_t i = row; i < row + length; ++i) sum += exp(x[i] - largest);
      for (size_t i = row; i < row + length; ++i) y[i] = exp(x[i] - largest) / sum;
    }
  }
}

static lite_status run(void* context, void* kernel, const lite_call* call, lite_error* error) {
  __atomic_add_fetch(&runs, 1, __ATOMIC_RELAXED);
  /* This would spoil any input that an output overlaps. */
  for (size_t i = 0; i < call->output_count; ++i) {
    if (call->outputs[i]->bytes)
      memset(at(call->outputs[i]->location), -1, call->outputs[i]->bytes);
  }
  for (size_t i = 0; i < call->op_count; ++i) {
    if (call->ops[i].outputs[0]->bytes) compute(&call->ops[i], kernel, call);
  }
  for (size_t i = 0; i < call->output_count; ++i) {
    const lite_value* output = call->outputs[i];
    if (output->bytes) memcpy(at(output->location), floats_of(output, kernel, call), output->bytes);
  }
  return make("run", 0, NULL, error);
}

static const char* counter(void* context, size_t index, uint64_t* count) {
  *count = index ? static_sizes : runs;
  return index == 0 ? "runs" : index == 1 ? "static sizes" : NULL;
}

static const char* const kOpTypes[] = {"elementwise", "reshape", "softmax", NULL};

LITE_BACKEND_EXPORT const lite_backend* lite_backend_entry(void) {
  static lite_backend table;
  table = (lite_backend){
      .abi_version = LITE_BACKEND_ABI_VERSION + is_fault("be newer"),
      .struct_size = is_fault("be older") ? offsetof(lite_backend, counter) : sizeof table,
      .name = "npu",
      .op_types = kOpTypes,
      .open = open_device,
      .close = unmake,
      .create_context = create_context,
      .free_context = unmake,
#ifndef HOST_MEMORY
      .allocate = allocate,
      .free_buffer = free_buffer,
      .write = upload,
      .read = download,
      .copy = copy,
#endif
      .claim = claim,
      .create_kernel = create_kernel,
      .clone_kernel = clone_kernel,
      .free_kernel = unmake,
      .reshape = reshape,
      .run = is_fault("lack run") ? NULL : run,
      .counter = counter,
  };
  return &table;
}
