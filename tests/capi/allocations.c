/* Linked with -Wl,--wrap=lite_run, prints how many blocks each run allocates, on any thread. */
#include <errno.h>
#include <lite.h>
#include <stdio.h>

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
lite_status __real_lite_run(lite_predictor*);

static long count;

static void* counted(void* block) {
  __atomic_add_fetch(&count, 1, __ATOMIC_SEQ_CST);
  return block;
}

void* malloc(size_t size) { return counted(__libc_malloc(size)); }
void* calloc(size_t items, size_t size) { return counted(__libc_calloc(items, size)); }
void* realloc(void* block, size_t size) { return counted(__libc_realloc(block, size)); }
void* aligned_alloc(size_t to, size_t size) { return counted(__libc_memalign(to, size)); }
int posix_memalign(void** block, size_t to, size_t size) {
  return (*block = aligned_alloc(to, size)) ? 0 : ENOMEM;
}

lite_status __wrap_lite_run(lite_predictor* predictor) {
  __atomic_store_n(&count, 0, __ATOMIC_SEQ_CST);
  lite_status status = __real_lite_run(predictor);
  fprintf(stderr, "%ld\n", __atomic_load_n(&count, __ATOMIC_SEQ_CST));
  return status;
}
