/* A backend with memory of its own and one kernel, softmax. Its "device" is the C heap.
 *
 *   cc -shared -fPIC $(lite --cflags) backend.c -lm -o libexample.so
 *   lite conform ./libexample.so */
#include <lite_params.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static lite_status fail(lite_status status, const char* cause, lite_error* error) {
  snprintf(error->message, sizeof error->message, "%s", cause);
  return status;
}

/* Lite never looks inside a buffer. A real one would be a driver's handle. */
static char* at(lite_location location) { return (char*)location.buffer + location.offset; }

static lite_status allocate(void* device, size_t bytes, lite_buffer_use use, void** buffer,
                            void** mapped, lite_error* error) {
  (void)device, (void)use, (void)mapped;
  *buffer = malloc(bytes);
  return *buffer ? LITE_OK : fail(LITE_ERROR_MEMORY, "the heap is full", error);
}

static void free_buffer(void* device, void* buffer) { (void)device, free(buffer); }

static lite_status upload(void* context, lite_location to, const void* from, size_t bytes,
                          lite_error* error) {
  (void)context, (void)error;
  memcpy(at(to), from, bytes);
  return LITE_OK;
}

static lite_status download(void* context, void* to, lite_location from, size_t bytes,
                            lite_error* error) {
  return upload(context, (lite_location){to, 0}, at(from), bytes, error);
}

static lite_status copy(void* context, lite_location to, lite_location from, size_t bytes,
                        lite_error* error) {
  return upload(context, to, at(from), bytes, error);
}

/* Only along the last axis. Any other softmax goes to the next target. */
static int supports(void* device, const lite_op* op) {
  (void)device;
  lite_softmax_param param;
  return lite_read_softmax_param(lite_param_of(op), &param) && op->input_count == 1 &&
         op->output_count == 1 && op->inputs[0]->dtype == LITE_FLOAT32 && param.axis >= 0 &&
         param.axis == op->inputs[0]->rank - 1;
}

/* This is where a kernel would compile its code, or repack its weights. */
static lite_status create_kernel(void* device, const lite_call* call, void** kernel,
                                 lite_error* error) {
  (void)device, (void)call, (void)error;
  *kernel = NULL;
  return LITE_OK;
}

static lite_status reshape(void* context, void* kernel, const lite_call* call,
                           size_t* scratch_bytes, lite_error* error) {
  (void)context, (void)kernel;
  *scratch_bytes = 0;
  if (call->inputs[0]->bytes == call->outputs[0]->bytes) return LITE_OK;
  return fail(LITE_ERROR_RUN, "the output's size is not the input's", error);
}

static lite_status run(void* context, void* kernel, const lite_call* call, lite_error* error) {
  (void)context, (void)kernel, (void)error;
  const lite_value* input = call->inputs[0];
  const size_t length = (size_t)input->shape[input->rank - 1];
  const float* x = (const float*)at(input->location);
  float* y = (float*)at(call->outputs[0]->location);
  for (size_t row = 0; row < input->bytes / sizeof *x; row += length) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = row; i < row + length; ++i) largest = fmax(largest, x[i]);
    for (size_t i = row; i < row + length; ++i) sum += exp(x[i] - largest);
    for (size_t i = row; i < row + length; ++i) y[i] = (float)(exp(x[i] - largest) / sum);
  }
  return LITE_OK;
}

static const char* const kOpTypes[] = {"softmax", NULL};

/* An app that links this file in lists the table in its `lite_options`. */
const lite_backend example_backend = {
    .abi_version = LITE_BACKEND_ABI_VERSION,
    .struct_size = sizeof(lite_backend),
    .name = "example",
    .op_types = kOpTypes,
    .allocate = allocate,
    .free_buffer = free_buffer,
    .write = upload,
    .read = download,
    .copy = copy,
    .supports = supports,
    .create_kernel = create_kernel,
    .reshape = reshape,
    .run = run,
};

LITE_BACKEND_EXPORT const lite_backend* lite_backend_entry(void) { return &example_backend; }
