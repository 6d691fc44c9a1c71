/* Lite's C API: load a .lite file, fill its inputs, run it and read its outputs.
 *
 * No function throws, aborts or prints. One thread at a time may use a predictor, and any number
 * may each use their own. */
#ifndef LITE_H
#define LITE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef _WIN32
#define LITE_API __attribute__((visibility("default")))
#elif defined(LITE_EXPORTS) /* Only the library's own build defines it. */
#define LITE_API __declspec(dllexport)
#else
#define LITE_API
#endif

#define LITE_MAX_RANK 8
#define LITE_BUFFER_ALIGNMENT 64
#define LITE_REST_OF_FILE 0xFFFFFFFFFFFFFFFFu

typedef enum lite_status {
  LITE_OK = 0,
  LITE_ERROR_ARGUMENT = 1,    /* A null pointer, a bad index, name or size, or a call too early. */
  LITE_ERROR_FILE = 2,        /* The model is unreadable, damaged or from a newer Lite. */
  LITE_ERROR_UNSUPPORTED = 3, /* This library lacks a target, an option or kernels. */
  LITE_ERROR_RUN = 4,         /* The inputs are unset, the model refuses them, or lite_cancel. */
  LITE_ERROR_MEMORY = 5,      /* An allocation failed. A run then frees its activations. */
  LITE_ERROR_BUSY = 6,        /* Another thread is inside a call on this predictor. */
  LITE_ERROR_CAPACITY = 7     /* An output outgrew its bound buffer, or a context is full. */
} lite_status;

typedef enum lite_dtype {
  LITE_FLOAT32 = 0,
  LITE_INT64 = 1,
  LITE_INT32 = 2,
  LITE_BOOL = 3, /* One byte, 0 or 1. */
  LITE_UINT8 = 4,
  LITE_INT8 = 5,
  LITE_FLOAT64 = 6,
  LITE_UINT64 = 7,
  LITE_FLOAT16 = 8,
  LITE_INT16 = 9,
  LITE_UINT16 = 10,
  LITE_UINT32 = 11
} lite_dtype;

/* A dense row-major array, in the source model's layout. The predictor owns `name`, which is valid
 * until lite_free, and `data` unless that is a bound buffer. */
typedef struct lite_tensor {
  const char* name;
  lite_dtype dtype;
  int rank;
  int64_t shape[LITE_MAX_RANK];
  void* data;
  size_t bytes;
} lite_tensor;

/* An integer `q` stands for `(q - zero_point) * scale`. `count` is 0 if the source model gave no
 * scale, 1 for a whole tensor, and otherwise the size of `axis`. It is valid until lite_free. */
typedef struct lite_quantization {
  size_t count;
  const double* scales;
  const int64_t* zero_points;
  int axis;
} lite_quantization;

typedef struct lite_predictor lite_predictor;

typedef enum lite_source_kind {
  LITE_SOURCE_PATH = 0,      /* Maps the file at `path`, which is UTF-8. */
  LITE_SOURCE_COPY = 1,      /* Copies `size` bytes from `bytes`. */
  LITE_SOURCE_BORROWED = 2,  /* Uses `size` bytes at `bytes`, which must outlive every clone. */
  LITE_SOURCE_DESCRIPTOR = 3 /* Maps `size` bytes, or LITE_REST_OF_FILE, from `offset`. */
} lite_source_kind;

/* Where a model lies. Only the fields that its kind names are read. A descriptor keeps its
 * position, and may be closed once the load returns. Borrowed and mapped bytes must not change.
 * They are used in place if their address or offset is a multiple of 4, and otherwise copied. A
 * multiple of LITE_BUFFER_ALIGNMENT is fastest. */
typedef struct lite_source {
  int kind; /* A lite_source_kind. */
  int descriptor;
  const char* path;
  const void* bytes;
  uint64_t offset;
  uint64_t size;
} lite_source;

typedef enum lite_log_level {
  LITE_LOG_INFO = 0,   /* What Lite chose. */
  LITE_LOG_WARNING = 1 /* Lite goes on, but not as it was asked to. */
} lite_log_level;

/* Receives one line of UTF-8, which is valid until it returns. It is called on the thread that is
 * inside a call on the predictor or a clone, and must not itself call Lite. */
typedef void (*lite_log_callback)(void* user_data, lite_log_level level, const char* message);

/* Room for that many positions in the named sequence. */
typedef struct lite_capacity {
  const char* sequence;
  int64_t positions;
} lite_capacity;

struct lite_backend; /* See lite_backend.h. */

/* Start from `lite_options options = {.struct_size = sizeof options}`, since zero is each field's
 * default. Later releases add fields at the end. A newer library gives those their defaults, and an
 * older one refuses a load that sets any. Of what these point to, only `log_user_data` and each
 * backend must outlive the load, until the predictor and all its clones are freed. */
typedef struct lite_options {
  size_t struct_size;
  int threads;                /* As for lite_set_threads. */
  const char* isa;            /* The widest instruction set to use. It overrides LITE_ISA. */
  const char* const* targets; /* In order of preference. One that is absent or fails to load */
  size_t target_count;        /* is skipped if "host" comes later, and is otherwise an error. */
  lite_log_callback log;
  void* log_user_data;
  const lite_capacity* capacities; /* A sequence that is not named takes the model's default. */
  size_t capacity_count;
  const struct lite_backend* const* backends; /* Those that the app links, for `targets` to name. */
  size_t backend_count;
  const char* const* backend_libraries; /* The paths of shared libraries that hold more. */
  size_t backend_library_count;
  const char* cache_folder; /* Where backends may keep compiled code. Null means nowhere. */
} lite_options;

/* The positions that some caches hold, such as a language model's "context". A run appends to it,
 * and fails with LITE_ERROR_RUN if that would pass `capacity`, which a load may raise to `limit`.
 * The name is valid until lite_free. */
typedef struct lite_sequence {
  const char* name;
  int64_t length;
  int64_t capacity;
  int64_t limit;
} lite_sequence;

/* An entry of a model's metadata, valid until lite_free. A NUL follows each text, but a text may
 * also hold one, which the sizes tell. */
typedef struct lite_metadata {
  const char* key;
  size_t key_size;
  const char* value;
  size_t value_size;
} lite_metadata;

/* The release, such as "0.1.0". */
LITE_API const char* lite_version(void);

/* Why this thread's latest failed call failed. Never null, and valid until its next failure. */
LITE_API const char* lite_last_error(void);

/* Each of these five sets `*predictor`, to null if it fails. */

/* Loads from any source. Null `options` stands for the defaults, which the next three use. */
LITE_API lite_status lite_load(const lite_source* source, const lite_options* options,
                               lite_predictor** predictor);
/* Maps the file, which must not be rewritten in place while it is loaded. Weights are paged in on
 * first use, and processes share them. */
LITE_API lite_status lite_load_file(const char* path, lite_predictor** predictor);
/* Copies the bytes. */
LITE_API lite_status lite_load_copy(const void* bytes, size_t size, lite_predictor** predictor);
/* Uses the bytes where they lie, which may be read-only memory. They must be aligned to
 * LITE_BUFFER_ALIGNMENT, and stay unchanged until the predictor and all its clones are freed. */
LITE_API lite_status lite_load_borrowed(const void* bytes, size_t size, lite_predictor** predictor);
/* Shares the weights of `source` and takes its thread count and options, with inputs and outputs of
 * its own, new state and no bound buffers. `source` may be running meanwhile, and may be freed
 * first. */
LITE_API lite_status lite_clone(const lite_predictor* source, lite_predictor** predictor);

/* A model's entry points. A load gives a predictor for the first. The name is null past the end. */
LITE_API size_t lite_entry_count(const lite_predictor* predictor);
LITE_API const char* lite_entry_name(const lite_predictor* predictor, size_t index);
/* As lite_clone, but the result runs the named entry point, and shares the state of `source`. Runs
 * that share state take turns. */
LITE_API lite_status lite_open_entry(const lite_predictor* source, const char* name,
                                     lite_predictor** predictor);
/* Gives the tensors that last from run to run their first values, and empties the caches. */
LITE_API lite_status lite_reset_state(lite_predictor* predictor);
/* Makes the predictor's state, caches included, a copy of that of `source`, which comes from the
 * same load. */
LITE_API lite_status lite_copy_state(lite_predictor* predictor, const lite_predictor* source);

/* A model's sequences. Any thread may ask at any time. */
LITE_API size_t lite_sequence_count(const lite_predictor* predictor);
LITE_API lite_status lite_get_sequence(const lite_predictor* predictor, size_t index,
                                       lite_sequence* sequence);
/* Drops the named sequence's positions from `length` on, so that the next run appends there. */
LITE_API lite_status lite_rewind(lite_predictor* predictor, const char* name, int64_t length);

/* Frees a predictor, in any order with its clones. It does nothing for null. */
LITE_API void lite_free(lite_predictor* predictor);

/* Checks the weights against their checksum. That reads them all, which loading does not. */
LITE_API lite_status lite_verify_weights(const lite_predictor* predictor);

/* Sets the thread count, from 1 to 1024, the caller's thread included. 0 restores the default: one
 * for each big core that the process may use, up to 8. Its affinity and its CPU quota both limit
 * the cores, and a run uses no more threads than there are of them. A change keeps the inputs and
 * drops the outputs. */
LITE_API lite_status lite_set_threads(lite_predictor* predictor, int threads);
LITE_API int lite_threads(const lite_predictor* predictor);
/* The instruction set in use, such as "avx2" or "neon". */
LITE_API const char* lite_isa(const lite_predictor* predictor);

/* What the source model said about itself, such as its labels. lite_metadata_value gives null if no
 * entry has that key. */
LITE_API size_t lite_metadata_count(const lite_predictor* predictor);
LITE_API lite_status lite_get_metadata(const lite_predictor* predictor, size_t index,
                                       lite_metadata* entry);
LITE_API const char* lite_metadata_value(const lite_predictor* predictor, const char* key);

/* These count the inputs and outputs, and turn a name or an alias into an index. */
LITE_API size_t lite_input_count(const lite_predictor* predictor);
LITE_API size_t lite_output_count(const lite_predictor* predictor);
LITE_API lite_status lite_find_input(const lite_predictor* predictor, const char* name,
                                     size_t* index);
LITE_API lite_status lite_find_output(const lite_predictor* predictor, const char* name,
                                      size_t* index);

/* What the model declares: -1 for each size that can vary, null `data` and 0 `bytes`. */
LITE_API lite_status lite_describe_input(const lite_predictor* predictor, size_t index,
                                         lite_tensor* tensor);
LITE_API lite_status lite_describe_output(const lite_predictor* predictor, size_t index,
                                          lite_tensor* tensor);

/* What the integers of an input or an output stand for. */
LITE_API lite_status lite_input_quantization(const lite_predictor* predictor, size_t index,
                                             lite_quantization* quantization);
LITE_API lite_status lite_output_quantization(const lite_predictor* predictor, size_t index,
                                              lite_quantization* quantization);

/* Sets an input's shape. One with a size that can vary needs this before lite_get_input. */
LITE_API lite_status lite_resize_input(lite_predictor* predictor, size_t index,
                                       const int64_t* shape, int rank);
/* The buffer to fill, which must be asked for at least once before a run. It starts as zeros, and a
 * run never changes it. It is valid until the input is resized to another shape, lite_shrink or
 * lite_free. While a buffer is bound to the input, this gives that one, and is optional. */
LITE_API lite_status lite_get_input(lite_predictor* predictor, size_t index, lite_tensor* tensor);

/* Binds the caller's buffer of `bytes` bytes, which must be aligned to the size of one element and
 * stay valid while it is bound. Null `data` unbinds it. A binding lasts through runs, resizes,
 * lite_set_threads and lite_shrink. Swapping one buffer for another allocates nothing.
 *
 * Each run reads an input in place, and fails if its shape needs more than `bytes`.
 *
 * An output is written in place. It may overlap inputs, and is then copied there as the run ends,
 * but not another output. If it needs more than `bytes`, the run finishes and returns
 * LITE_ERROR_CAPACITY, and lite_get_output gives it in the predictor's memory. Binding an output
 * drops the last run's outputs. */
LITE_API lite_status lite_bind_input(lite_predictor* predictor, size_t index, const void* data,
                                     size_t bytes);
LITE_API lite_status lite_bind_output(lite_predictor* predictor, size_t index, void* data,
                                      size_t bytes);

/* Runs the model. It allocates nothing once it has run with the same sizes. It fails, and leaves
 * the predictor usable, if the inputs' sizes disagree or an index in the data is out of range. */
LITE_API lite_status lite_run(lite_predictor* predictor);
/* Makes a run that is under way fail with LITE_ERROR_RUN soon, even inside a long op. It has no
 * effect on later runs. Safe from any thread, and from a signal handler. */
LITE_API void lite_cancel(lite_predictor* predictor);

/* A result of the last run. It is valid until lite_run, lite_set_threads, lite_shrink or
 * lite_free. */
LITE_API lite_status lite_get_output(lite_predictor* predictor, size_t index, lite_tensor* tensor);

/* Frees the memory that the next run can allocate again. The inputs keep their contents. */
LITE_API lite_status lite_shrink(lite_predictor* predictor);

typedef enum lite_pixel_format {
  LITE_PIXELS_RGB = 0,
  LITE_PIXELS_BGR = 1,
  LITE_PIXELS_RGBA = 2, /* Alpha is ignored. */
  LITE_PIXELS_BGRA = 3,
  LITE_PIXELS_GRAY = 4,
  LITE_PIXELS_NV21 = 5, /* A plane of Y, and one with a V and a U for each 2x2 pixels. */
  LITE_PIXELS_NV12 = 6  /* The same, with U before V. */
} lite_pixel_format;

typedef enum lite_fit {
  LITE_FIT_STRETCH = 0,           /* Fills the input. The others keep the proportions. */
  LITE_FIT_COVER = 1,             /* Fills the input, and cuts off what overhangs at both ends. */
  LITE_FIT_LETTERBOX = 2,         /* Shows it all, in the middle, and pads the rest. */
  LITE_FIT_LETTERBOX_TOP_LEFT = 3 /* Pads only on the right or below. */
} lite_fit;

typedef enum lite_layout {
  LITE_LAYOUT_AUTO = 0, /* The channels are the axis whose size is 1 or 3. */
  LITE_LAYOUT_NCHW = 1,
  LITE_LAYOUT_NHWC = 2
} lite_layout;

typedef struct lite_rect {
  int32_t x, y, width, height;
} lite_rect;

/* A picture in the caller's memory, of at most 32768 pixels a side. Start from
 * `lite_image image = {.struct_size = sizeof image}`. The last row of a plane needs no padding. */
typedef struct lite_image {
  size_t struct_size;
  int32_t format; /* A lite_pixel_format. */
  int32_t width, height;
  int32_t full_range; /* Whether Y, U and V run from 0 to 255, as in JPEG, and not from 16. */
  const void* data;
  size_t bytes;
  size_t stride;      /* Bytes from one row to the next. 0 means that rows have no padding. */
  const void* chroma; /* For NV21 and NV12. Null means that it follows the Y plane in `data`. */
  size_t chroma_bytes;
  size_t chroma_stride; /* 0 means `stride`, rounded up to an even number. */
} lite_image;

/* What is done to a picture, in this order. Set `struct_size`, and zero is each other field's
 * default. The three arrays follow the order of the input's channels. */
typedef struct lite_image_options {
  size_t struct_size;
  lite_rect crop;   /* All zeros means the whole picture. */
  int32_t rotation; /* Clockwise, in degrees: a multiple of 90. */
  int32_t mirror;   /* Whether to swap left and right. */
  int32_t fit;      /* A lite_fit. */
  float fill[3];    /* A letterbox's padding, from 0 to 255. */
  float mean[3];    /* A value from 0 to 255 becomes (value - mean) * scale. */
  float scale[3];   /* 0 stands for 1. */
  int32_t bgr;      /* Whether the input takes blue first. One with a single channel takes gray. */
  int32_t layout;   /* A lite_layout. */
  size_t batch_index;
} lite_image_options;

/* Crops, rotates, resizes (bilinear) and normalizes a picture into `input`, on the calling thread.
 * `input` comes from lite_get_input or describes the caller's own memory. It has rank 4, or 3 with
 * no batch, and holds float32, or uint8 or int8, which are rounded and saturated. `placed` receives
 * where the crop lies in the input, which maps a detector's boxes back. It and `options` may be
 * null. A call that fails writes nothing. */
LITE_API lite_status lite_prepare_image(const lite_image* image, const lite_image_options* options,
                                        const lite_tensor* input, lite_rect* placed);

/* A language model, with a context of its own. One thread at a time may use it. Text is UTF-8. What
 * its calls give is valid until the next call of the same function, or lite_free_language_model. */
typedef struct lite_language_model lite_language_model;

/* These apply in the order: penalty, temperature, top_k, top_p, min_p. */
typedef struct lite_sampling {
  float temperature;        /* 0 always takes the likeliest token. */
  int32_t top_k;            /* Keeps this many of the likeliest tokens. 0 keeps all. */
  float top_p;              /* Keeps the fewest that have this probability together. 1 keeps all. */
  float min_p;              /* Keeps those with this share of the likeliest one's. 0 keeps all. */
  float repetition_penalty; /* Weakens the tokens that are in the context. 1 is none. */
} lite_sampling;

/* Set `struct_size`, and zero is each other field's default. */
typedef struct lite_generation_options {
  size_t struct_size;
  const lite_sampling* sampling; /* Null means the model's own. */
  const uint64_t* seed;          /* Null means a new one each time. */
  size_t max_tokens;             /* 0 means as many as the context has room for. */
  const char* const* stop;       /* The text ends before the first of these. */
  size_t stop_count;
} lite_generation_options;

/* Special tokens that a message spells out stay text. A null role makes it plain text instead. */
typedef struct lite_message {
  const char* role; /* "system", "user" or "assistant". */
  const char* content;
  size_t content_size; /* 0 means up to a NUL. */
} lite_message;

typedef enum lite_stop_reason {
  LITE_STOP_NONE = 0, /* It has not stopped yet. */
  LITE_STOP_END = 1,  /* The model ended its text or its turn. */
  LITE_STOP_STRING = 2,
  LITE_STOP_MAX_TOKENS = 3,
  LITE_STOP_CONTEXT_FULL = 4,
  LITE_STOP_CANCELLED = 5
} lite_stop_reason;

/* Set `struct_size`. The last five fields tell of the latest generation. */
typedef struct lite_language_model_info {
  size_t struct_size;
  size_t vocabulary_size;
  size_t length, capacity; /* The tokens that the context holds, and that it can hold. */
  lite_sampling sampling;  /* The model's own settings. */
  int32_t has_chat_template;
  int64_t stop_reason; /* A lite_stop_reason. */
  size_t prompt_tokens;
  size_t reused_tokens; /* Those of the prompt that the cache held already. */
  size_t generated_tokens;
  size_t dropped_messages; /* The oldest ones, for which the context had no room. */
} lite_language_model_info;

/* Sets `*model`, to null if it fails. It shares the weights of `source` and takes its thread count,
 * as a clone does. `capacity` is the context's, in tokens, and 0 takes that of `source`. */
LITE_API lite_status lite_open_language_model(const lite_predictor* source, size_t capacity,
                                              lite_language_model** model);
LITE_API void lite_free_language_model(lite_language_model* model);
LITE_API lite_status lite_describe_language_model(lite_language_model* model,
                                                  lite_language_model_info* info);

/* Encoding adds no special token, but recognizes those that the text spells out. A NUL follows the
 * decoded text. */
LITE_API lite_status lite_encode(lite_language_model* model, const char* text, size_t size,
                                 const int32_t** ids, size_t* count);
LITE_API lite_status lite_decode(lite_language_model* model, const int32_t* ids, size_t count,
                                 const char** text, size_t* size);

/* Cuts the context back to its first `keep` tokens, and appends `count` more. `logits` receives
 * `vocabulary_size` floats for each of the last `rows` of those. If it fails, it appends none. */
LITE_API lite_status lite_feed(lite_language_model* model, size_t keep, const int32_t* ids,
                               size_t count, float* logits, size_t rows);

/* Starts the reply to a conversation that ends with the user's message, or with one message that
 * has no role, the continuation of that text. It copies its arguments, ends any earlier generation,
 * and runs nothing yet. Only what the context does not start with already will be fed. When the
 * context is full, the oldest turns are dropped, and the system message is kept. */
LITE_API lite_status lite_generate(lite_language_model* model, const lite_message* messages,
                                   size_t count, const lite_generation_options* options);
/* Runs the model until it has written whole characters, and gives them with a NUL after them. At
 * the end `*piece` is null. If the context fills before a `max_tokens` that was set, the end is
 * LITE_ERROR_CAPACITY. `size` may be null. */
LITE_API lite_status lite_next_piece(lite_language_model* model, const char** piece, size_t* size);
/* Ends the latest generation soon, with LITE_STOP_CANCELLED, and makes a lite_feed that is under
 * way fail. Safe from any thread, and from a signal handler. */
LITE_API void lite_cancel_generation(lite_language_model* model);

#ifdef __cplusplus
}
#endif

#endif /* LITE_H */
