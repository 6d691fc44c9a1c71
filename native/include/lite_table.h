/* Reads the FlatBuffer that holds an op's params, and never reads outside it. lite_params.h builds
 * each op's reader from these. */
#ifndef LITE_TABLE_H
#define LITE_TABLE_H

#include <string.h>

#include "lite_backend.h"

/* A size that may follow the model's inputs. It is the number of one of a call's registers. */
typedef uint32_t lite_dim;

/* `at` is 0 for a table that is damaged, which no reader accepts. */
typedef struct lite_table {
  const uint8_t* bytes;
  size_t size, at;
} lite_table;

/* A reader has checked that its items lie within the bytes. */
typedef struct lite_list {
  const uint8_t* bytes;
  size_t size, at, count;
} lite_list;

static inline int lite_table_copy(lite_table table, uint64_t at, void* to, size_t size) {
  if (at > table.size || size > table.size - at) return 0;
  memcpy(to, table.bytes + at, size);
  return 1;
}

/* Where the offset that is stored at `at` points, or 0. */
static inline size_t lite_table_follow(lite_table table, size_t at) {
  uint32_t offset = 0;
  if (!lite_table_copy(table, at, &offset, 4) || offset > table.size - at) return 0;
  return at + offset;
}

/* Sets `*at` to where a field lies, or to 0 if it is absent, and `*count` to the table's fields. */
static inline int lite_table_find(lite_table table, size_t field, size_t* at, size_t* count) {
  int32_t back = 0;
  uint16_t size = 0, offset = 0;
  if (!table.at || !lite_table_copy(table, table.at, &back, 4)) return 0;
  const uint64_t index = (uint64_t)table.at - (uint64_t)(int64_t)back;
  if (!lite_table_copy(table, index, &size, 2) || size < 4) return 0;
  *count = (size_t)(size - 4) / 2;
  if (field < *count && !lite_table_copy(table, index + 4 + 2 * field, &offset, 2)) return 0;
  *at = offset ? table.at + offset : 0;
  return 1;
}

/* An absent field leaves `*to` as it is. */
static inline int lite_table_scalar(lite_table table, size_t field, void* to, size_t size) {
  size_t at = 0, count = 0;
  return lite_table_find(table, field, &at, &count) &&
         (!at || lite_table_copy(table, at, to, size));
}

static inline int lite_table_inner(lite_table table, size_t field, lite_table* inner) {
  size_t at = 0, count = 0;
  if (!lite_table_find(table, field, &at, &count) || !at) return 0;
  *inner = table;
  inner->at = lite_table_follow(table, at);
  return 1;
}

static inline int lite_table_list(lite_table table, size_t field, size_t stride, lite_list* list) {
  size_t at = 0, fields = 0;
  uint32_t count = 0;
  if (!lite_table_find(table, field, &at, &fields)) return 0;
  if (at) {
    at = lite_table_follow(table, at);
    if (!at || !lite_table_copy(table, at, &count, 4)) return 0;
    at += 4;
    if (count > (table.size - at) / stride) return 0;
  }
  list->bytes = table.bytes, list->size = table.size, list->at = at, list->count = count;
  return 1;
}

/* Whether every field after the first `known` is absent. A later release may append one that
 * changes what the op does, so a backend must then decline. */
static inline int lite_has_only(lite_table table, size_t known) {
  size_t at = 0, count = 0;
  do {
    if (!lite_table_find(table, known, &at, &count) || at) return 0;
  } while (++known < count);
  return 1;
}

static inline lite_table lite_root_table(const void* bytes, size_t size) {
  lite_table table = {(const uint8_t*)bytes, size, 0};
  table.at = lite_table_follow(table, 0);
  return table;
}

static inline lite_table lite_param_of(const lite_op* op) {
  return lite_root_table(op->param, op->param_size);
}

/* These give a list's item. `index` must be less than its count. */
static inline int64_t lite_int_at(lite_list list, size_t index) {
  int64_t item;
  memcpy(&item, list.bytes + list.at + 8 * index, 8);
  return item;
}

static inline double lite_float_at(lite_list list, size_t index) {
  double item;
  memcpy(&item, list.bytes + list.at + 8 * index, 8);
  return item;
}

static inline lite_dim lite_dim_at(lite_list list, size_t index) {
  lite_dim item;
  memcpy(&item, list.bytes + list.at + 4 * index, 4);
  return item;
}

static inline lite_table lite_table_at(lite_list list, size_t index) {
  lite_table table = {list.bytes, list.size, 0};
  table.at = lite_table_follow(table, list.at + 4 * index);
  return table;
}

/* For a list of bytes or a string, which has `count` of them. */
static inline const uint8_t* lite_bytes_of(lite_list list) { return list.bytes + list.at; }

/* From `reshape` on, sets `*size` to what `dim` stands for. It returns 0 if the file is damaged. */
static inline int lite_size_of(const lite_call* call, lite_dim dim, int64_t* size) {
  if (dim >= call->register_count) return 0;
  *size = call->registers[dim];
  return 1;
}

#endif /* LITE_TABLE_H */
