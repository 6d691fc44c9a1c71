/* Runs many models in one process, which is quick under an emulator. jobs.py is the other end.
 *
 * In: for each model its path, a thread count, a count of runs and each run's inputs.
 * Out: the instruction set, then each run's outputs. */
#include <lite.h>
#include <stdio.h>
#include <stdlib.h>

static void check(lite_status status) {
  if (status == LITE_OK) return;
  fprintf(stderr, "status %d: %s\n", status, lite_last_error());
  exit(1);
}

static void take(void* to, size_t size) {
  if (size && fread(to, size, 1, stdin) != 1) abort();
}

static int64_t take_number(void) {
  int64_t number;
  take(&number, sizeof number);
  return number;
}

static void run_once(lite_predictor* predictor) {
  lite_tensor tensor;
  for (size_t i = 0; i < lite_input_count(predictor); ++i) {
    int rank = (int)take_number();
    take(tensor.shape, rank * sizeof(int64_t));
    check(lite_resize_input(predictor, i, tensor.shape, rank));
    check(lite_get_input(predictor, i, &tensor));
    take(tensor.data, tensor.bytes);
  }
  check(lite_run(predictor));
  printf("%zu\n", lite_output_count(predictor));
  for (size_t i = 0; i < lite_output_count(predictor); ++i) {
    check(lite_get_output(predictor, i, &tensor));
    printf("%d %zu", tensor.dtype, tensor.bytes);
    for (int axis = 0; axis < tensor.rank; ++axis) printf(" %lld", (long long)tensor.shape[axis]);
    printf("\n");
    fwrite(tensor.data, 1, tensor.bytes, stdout);
  }
}

int main(void) {
  for (char path[4096]; scanf("%4095[^\n]%*c", path) == 1;) {
    lite_predictor* predictor;
    check(lite_load_file(path, &predictor));
    check(lite_set_threads(predictor, (int)take_number()));
    puts(lite_isa(predictor));
    for (int64_t runs = take_number(); runs > 0; --runs) run_once(predictor);
    lite_free(predictor);
  }
  return 0;
}
