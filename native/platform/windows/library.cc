#include "platform/library.h"

#include <windows.h>

namespace lite {

void* load_function(const char* path, const char* name, std::string& reason) {
  std::wstring wide(MultiByteToWideChar(CP_UTF8, 0, path, -1, nullptr, 0), L'\0');
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.data(), int(wide.size()));
  const HMODULE library = LoadLibraryW(wide.c_str());
  const FARPROC function = library ? GetProcAddress(library, name) : nullptr;
  if (function) return reinterpret_cast<void*>(function);
  const std::string code = std::to_string(GetLastError());
  reason = library ? std::string("it lacks ") + name : "Windows gave error " + code;
  return nullptr;
}

}  // namespace lite
