/* Runs the checks that its arguments name, in a folder with the files that test_api.py writes.
 *
 * model.lite: y0 = x1 ? 2 * x0 : -x0 and y1 = [10, 20, 30][x2], where x0 is ?x4.
 * loop.lite: y counts up to x, an int64. */
#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <lite.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed. The last error: %s\n", line, lite_last_error());
  exit(1);
}

#define EXPECT(holds) expect(holds, __LINE__)
#define OK(call) EXPECT((call) == LITE_OK)
#define FAILS(call, status, text) \
  EXPECT((call) == LITE_ERROR_##status && strstr(lite_last_error(), text))

enum { kManyRows = 50000 }; /* Enough for the work to be shared between threads. */

static lite_predictor* load(void) {
  lite_predictor* predictor;
  OK(lite_load_file("model.lite", &predictor));
  return predictor;
}

static void* input(lite_predictor* predictor, size_t index) {
  lite_tensor tensor;
  OK(lite_get_input(predictor, index, &tensor));
  return tensor.data;
}

static void feed(lite_predictor* predictor, int64_t rows, int doubles) {
  OK(lite_resize_input(predictor, 0, (int64_t[]){rows, 4}, 2));
  float* x = input(predictor, 0);
  for (int64_t i = 0; i < rows * 4; ++i) x[i] = (float)i;
  *(char*)input(predictor, 1) = (char)doubles;
  *(int64_t*)input(predictor, 2) = 1;
}

static void run_and_compare(lite_predictor* predictor, int64_t rows, int doubles) {
  lite_tensor y;
  OK(lite_run(predictor));
  OK(lite_get_output(predictor, 0, &y));
  EXPECT(y.rank == 2 && y.shape[0] == rows && y.shape[1] == 4 && y.bytes == (size_t)rows * 16);
  for (int64_t i = 0; i < rows * 4; ++i) EXPECT(((float*)y.data)[i] == (doubles ? 2 * i : -i));
  OK(lite_get_output(predictor, 1, &y));
  EXPECT(y.rank == 0 && *(float*)y.data == 20);
}

static void works(lite_predictor* predictor, int64_t rows, int doubles) {
  feed(predictor, rows, doubles);
  run_and_compare(predictor, rows, doubles);
}

static void listing(void) {
  lite_predictor* p = load();
  lite_tensor t;
  size_t index;
  EXPECT(!strcmp(lite_version(), getenv("EXPECTED_VERSION")));
  EXPECT(lite_input_count(p) == 3 && lite_output_count(p) == 2);
  OK(lite_describe_input(p, 0, &t));
  EXPECT(!strcmp(t.name, "x0") && t.dtype == LITE_FLOAT32 && !t.data && !t.bytes);
  EXPECT(t.rank == 2 && t.shape[0] == -1 && t.shape[1] == 4);
  OK(lite_describe_input(p, 1, &t));
  EXPECT(t.dtype == LITE_BOOL && t.rank == 0);
  OK(lite_describe_output(p, 0, &t));
  EXPECT(!strcmp(t.name, "y0") && t.rank == 2 && t.shape[0] == -1 && t.shape[1] == 4);
  EXPECT(lite_find_input(p, "x2", &index) == LITE_OK && index == 2);
  EXPECT(lite_find_output(p, "y1", &index) == LITE_OK && index == 1);
  FAILS(lite_find_input(p, "y0", &index), ARGUMENT, "no input 'y0': its inputs are 'x0', 'x1'");
  FAILS(lite_describe_output(p, 2, &t), ARGUMENT, "there is no output 2: the model has 2");
  lite_free(p);
}

static void sizes_and_branches(void) {
  lite_predictor* p = load();
  const int64_t rows[] = {3, kManyRows, 0, 1, kManyRows, 3};
  for (int i = 0; i < 12; ++i) works(p, rows[i / 2], i % 2);
  lite_free(p);
}

static void buffers(void) {
  lite_predictor *p, *clone;
  int file = open("model.lite", O_RDONLY);
  size_t size = lseek(file, 0, SEEK_END);
  char *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), *heap = malloc(size + 1);
  close(file);
  memcpy(heap + 1, mapped, size);
  FAILS(lite_load_borrowed(heap + 1, size, &p), ARGUMENT, "not aligned to 64");
  FAILS(lite_load_copy(heap + 1, size - 1, &p), FILE, "cut off");
  FAILS(lite_load_copy(heap, 0, &p), FILE, "empty");
  OK(lite_load_copy(heap + 1, size, &p));
  OK(lite_verify_weights(p));
  heap[size] ^= 1;
  OK(lite_load_copy(heap + 1, size, &clone));
  FAILS(lite_verify_weights(clone), FILE, "the weights are damaged");
  lite_free(clone);
  free(heap);
  works(p, 2, 1);
  lite_free(p);

  OK(lite_load_borrowed(mapped, size, &p));
  OK(lite_clone(p, &clone));
  lite_free(p);
  works(clone, 2, 0);
  lite_free(clone);
  munmap(mapped, size);
}

static void bad_files(void) {
  lite_predictor* p = (lite_predictor*)&p;
  FAILS(lite_load_file("absent.lite", &p), FILE, "cannot load 'absent.lite': No such file");
  EXPECT(p == NULL);
  FAILS(lite_load_file(".", &p), FILE, "it is a folder");
  FAILS(lite_load_file("model.onnx", &p), FILE, "lite opt");
  char long_path[5000] = {0};
  memset(long_path, 'a', sizeof long_path - 1);
  FAILS(lite_load_file(long_path, &p), FILE, "cannot load 'aaa");
}

static void null_arguments(void) {
  lite_predictor *p = load(), *other;
  lite_tensor t;
  size_t index;
  const lite_status statuses[] = {
      lite_load_file(NULL, &other),
      lite_load_file("model.lite", NULL),
      lite_load_copy(NULL, 1, &other),
      lite_load_borrowed(NULL, 1, &other),
      lite_clone(NULL, &other),
      lite_clone(p, NULL),
      lite_verify_weights(NULL),
      lite_set_threads(NULL, 1),
      lite_find_input(NULL, "x0", &index),
      lite_find_input(p, NULL, &index),
      lite_find_output(p, "y0", NULL),
      lite_describe_input(NULL, 0, &t),
      lite_describe_output(p, 0, NULL),
      lite_resize_input(NULL, 0, t.shape, 0),
      lite_resize_input(p, 0, NULL, 2),
      lite_get_input(NULL, 0, &t),
      lite_get_output(p, 0, NULL),
      lite_run(NULL),
      lite_shrink(NULL),
  };
  for (size_t i = 0; i < sizeof statuses / sizeof *statuses; ++i)
    FAILS(statuses[i], ARGUMENT, "is null");
  EXPECT(!lite_input_count(NULL) && !lite_output_count(NULL) && !lite_threads(NULL) &&
         !*lite_isa(NULL));
  lite_free(NULL);
  lite_free(p);
}

static void mistakes(void) {
  lite_predictor* p = load();
  lite_tensor t;
  FAILS(lite_run(p), RUN, "input 'x0' has not been set");
  FAILS(lite_get_input(p, 0, &t), ARGUMENT, "has free sizes (?x4)");
  FAILS(lite_get_input(p, 3, &t), ARGUMENT, "there is no input 3");
  FAILS(lite_get_output(p, 0, &t), ARGUMENT, "not there yet");
  FAILS(lite_resize_input(p, 0, (int64_t[]){1, 5}, 2), ARGUMENT, "axis 1 must be 4, got 5");
  FAILS(lite_resize_input(p, 0, (int64_t[]){-1, 4}, 2), ARGUMENT, "axis 0 must be from 0");
  FAILS(lite_resize_input(p, 0, (int64_t[]){4}, 1), ARGUMENT, "rank must be 2");
  FAILS(lite_resize_input(p, 0, t.shape, 9), ARGUMENT, "rank must be from 0 to 8, got 9");
  FAILS(lite_set_threads(p, -1), ARGUMENT, "threads must be from 1 to 1024");
  works(p, 2, 1);
  *(int64_t*)input(p, 2) = 3;
  FAILS(lite_run(p), RUN, "index 3 is out of range");
  FAILS(lite_get_output(p, 0, &t), ARGUMENT, "not there yet");
  EXPECT(t.data == NULL);
  works(p, 2, 0);
  lite_free(p);
}

static void inputs_are_kept(void) {
  lite_predictor* p = load();
  int usual = lite_threads(p);
  works(p, kManyRows, 1);
  void* x = input(p, 0);
  OK(lite_set_threads(p, 9));
  EXPECT(lite_threads(p) == 9 && input(p, 0) == x);
  run_and_compare(p, kManyRows, 1);
  OK(lite_set_threads(p, 0));
  EXPECT(lite_threads(p) == usual);
  works(p, 5, 0);
  OK(lite_shrink(p));
  run_and_compare(p, 5, 0);
  lite_free(p);
}

static void* use_a_clone(void* source) {
  lite_predictor* clone;
  EXPECT(!*lite_last_error());
  OK(lite_clone(source, &clone));
  EXPECT(lite_threads(clone) == 2);
  for (int i = 0; i < 4; ++i) works(clone, kManyRows - i, i % 2);
  FAILS(lite_set_threads(clone, -1), ARGUMENT, "threads");
  lite_free(clone);
  return NULL;
}

static void clones_on_threads(void) {
  lite_predictor* p = load();
  pthread_t threads[3];
  OK(lite_set_threads(p, 2));
  FAILS(lite_run(p), RUN, "has not been set");
  for (int i = 0; i < 3; ++i) EXPECT(!pthread_create(&threads[i], NULL, use_a_clone, p));
  works(p, kManyRows, 1);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  EXPECT(strstr(lite_last_error(), "has not been set") != NULL);
  lite_free(p);
}

static int stopping;

static void* keep_running(void* predictor) {
  while (!__atomic_load_n(&stopping, __ATOMIC_SEQ_CST)) lite_run(predictor);
  return NULL;
}

/* The child is most likely forked in the middle of the other thread's run. */
static void sharing_and_forking(void) {
  lite_predictor* p = load();
  lite_tensor t;
  pthread_t thread;
  int status;
  works(p, 10 * kManyRows, 1);
  stopping = 0;
  EXPECT(!pthread_create(&thread, NULL, keep_running, p));
  while ((status = lite_get_input(p, 0, &t)) == LITE_OK) usleep(100);
  FAILS(status, BUSY, "Give each thread a clone");
  if (fork() == 0) {
    run_and_compare(p, 10 * kManyRows, 1);
    lite_free(p);
    _exit(0);
  }
  EXPECT(wait(&status) > 0 && status == 0);
  __atomic_store_n(&stopping, 1, __ATOMIC_SEQ_CST);
  pthread_join(thread, NULL);
  lite_free(p);
}

static void* keep_cancelling(void* predictor) {
  while (!__atomic_load_n(&stopping, __ATOMIC_SEQ_CST)) lite_cancel(predictor), usleep(1000);
  return NULL;
}

static void cancelling(void) {
  lite_predictor* p;
  lite_tensor y;
  pthread_t thread;
  OK(lite_load_file("loop.lite", &p));
  *(int64_t*)input(p, 0) = INT64_MAX;
  stopping = 0;
  EXPECT(!pthread_create(&thread, NULL, keep_cancelling, p));
  FAILS(lite_run(p), RUN, "the run was cancelled");
  __atomic_store_n(&stopping, 1, __ATOMIC_SEQ_CST);
  pthread_join(thread, NULL);
  lite_cancel(p), lite_cancel(NULL);
  *(int64_t*)input(p, 0) = 5;
  OK(lite_run(p));
  OK(lite_get_output(p, 0, &y));
  EXPECT(*(int64_t*)y.data == 5);
  lite_free(p);
}

static void out_of_memory(void) {
  lite_predictor* p = load();
  lite_tensor t;
  OK(lite_set_threads(p, 1));
  EXPECT(!setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}));
  OK(lite_resize_input(p, 0, (int64_t[]){100 << 20, 4}, 2));
  FAILS(lite_get_input(p, 0, &t), MEMORY, "out of memory");
  feed(p, 4 << 20, 1);
  FAILS(lite_run(p), MEMORY, "out of memory");
  works(p, 2, 1);
  lite_free(p);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
#define CHECK(name) \
  if (!strcmp(argv[i], #name)) name(), puts(#name)
    CHECK(listing);
    CHECK(sizes_and_branches);
    CHECK(buffers);
    CHECK(bad_files);
    CHECK(null_arguments);
    CHECK(mistakes);
    CHECK(inputs_are_kept);
    CHECK(clones_on_threads);
    CHECK(sharing_and_forking);
    CHECK(cancelling);
    CHECK(out_of_memory);
  }
  return 0;
}
