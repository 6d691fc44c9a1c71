// A module has no files. Its host puts a model in its memory.
#include "platform/file_mapping.h"

namespace lite {

FileMapping map_file(const char*) {
  return {FileMapping::kSystemError, nullptr, 0, "WebAssembly has no files, so pass the bytes"};
}

FileMapping map_range(int, uint64_t, uint64_t) { return map_file(nullptr); }

void unmap_file(void*, size_t) {}

}  // namespace lite
