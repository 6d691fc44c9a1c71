/* With --wrap=lite_run, this marks the ends of each run for counter.c. */
#include <lite.h>
#include <unistd.h>

lite_status __real_lite_run(lite_predictor* predictor);

lite_status __wrap_lite_run(lite_predictor* predictor) {
  getppid();
  const lite_status status = __real_lite_run(predictor);
  getppid();
  return status;
}
