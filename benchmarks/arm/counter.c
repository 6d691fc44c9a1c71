/* A QEMU plugin that counts the instructions which a program of one thread executes.
 *
 * Each call of getppid starts the counts afresh, after writing them to the plugin's `out` file: a
 * line for each block of code, with its address, its instructions and how often it ran. So the
 * file ends up with what lies between the last two calls. QEMU's packages lack the header. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kGetppid = 173 };

struct qemu_plugin_tb;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct qemu_plugin_tb*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb*, void (*)(unsigned, void*),
                                          int flags, void* data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id,
                                              void (*)(uint64_t, unsigned, int64_t, int64_t));
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb*);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb*);

int qemu_plugin_version = 2;

typedef struct Block {
  unsigned long long address, instructions, runs;
  struct Block* next;
} Block;

static Block* blocks;
static char* path;

static void count(unsigned cpu, void* block) {
  (void)cpu;
  ++((Block*)block)->runs;
}

static void translate(uint64_t id, struct qemu_plugin_tb* code) {
  (void)id;
  Block* block = malloc(sizeof *block);
  *block = (Block){qemu_plugin_tb_vaddr(code), qemu_plugin_tb_n_insns(code), 0, blocks};
  blocks = block;
  qemu_plugin_register_vcpu_tb_exec_cb(code, count, 0, block);
}

static void after_call(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
  (void)id, (void)cpu, (void)result;
  if (number != kGetppid) return;
  FILE* file = fopen(path, "w");
  if (!file) perror(path), exit(1);
  for (Block* at = blocks; at; at->runs = 0, at = at->next) {
    if (at->runs) fprintf(file, "%llu %llu %llu\n", at->address, at->instructions, at->runs);
  }
  fclose(file);
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  (void)info;
  if (argc != 1 || strncmp(argv[0], "out=", 4)) return 1;
  path = strdup(argv[0] + 4);
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, after_call);
  return 0;
}
