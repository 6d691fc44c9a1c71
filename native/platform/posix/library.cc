#include "platform/library.h"

#include <dlfcn.h>

namespace lite {

void* load_function(const char* path, const char* name, std::string& reason) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* function = library ? dlsym(library, name) : nullptr;
  if (function) return function;
  const char* words = dlerror();
  reason = words ? words : "the system gave no reason";
  return nullptr;
}

}  // namespace lite
