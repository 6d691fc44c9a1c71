/* Makes tests/capi/driver.c load on the targets that the environment names, and log to stderr.
 *
 * TARGETS and LIBRARIES are lists with commas. LINKED names the table of a backend to link in. */
#include <lite_backend.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const lite_backend LINKED;

static void note(void* user_data, lite_log_level level, const char* message) {
  (void)user_data;
  fprintf(stderr, "%s: %s\n", level == LITE_LOG_WARNING ? "warning" : "info", message);
}

static size_t split(const char* variable, char* text, size_t size, const char** items) {
  size_t count = 0;
  snprintf(text, size, "%s", getenv(variable) ? getenv(variable) : "");
  for (char* item = strtok(text, ","); item; item = strtok(NULL, ",")) items[count++] = item;
  return count;
}

lite_status __wrap_lite_load_file(const char* path, lite_predictor** predictor) {
  char text[2][4096];
  const char *targets[16], *libraries[16];
  const lite_backend* linked = &LINKED;
  const lite_source source = {.path = path};
  const lite_options options = {
      .struct_size = sizeof options,
      .log = note,
      .targets = targets,
      .target_count = split("TARGETS", text[0], sizeof text[0], targets),
      .backends = &linked,
      .backend_count = 1,
      .backend_libraries = libraries,
      .backend_library_count = split("LIBRARIES", text[1], sizeof text[1], libraries),
      .cache_folder = getenv("CACHE_FOLDER"),
  };
  return lite_load(&source, &options, predictor);
}
