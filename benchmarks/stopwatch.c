/* Linked with --wrap for these two functions, prints the seconds that each call takes. */
#define _POSIX_C_SOURCE 200809L
#include <lite.h>
#include <stdio.h>
#include <time.h>

lite_status __real_lite_load_file(const char*, lite_predictor**);
lite_status __real_lite_run(lite_predictor*);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

lite_status __wrap_lite_load_file(const char* path, lite_predictor** predictor) {
  double start = now();
  lite_status status = __real_lite_load_file(path, predictor);
  fprintf(stderr, "%.9f\n", now() - start);
  return status;
}

/* Runs RUNS times over. */
lite_status __wrap_lite_run(lite_predictor* predictor) {
  lite_status status = LITE_OK;
  double seconds[RUNS];
  for (int i = 0; i < RUNS; ++i) {
    double start = now();
    status = __real_lite_run(predictor);
    seconds[i] = now() - start;
  }
  for (int i = 0; i < RUNS; ++i) fprintf(stderr, "%.9f\n", seconds[i]);
  return status;
}
