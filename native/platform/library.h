#pragma once

#include <string>

namespace lite {

// A function that a shared library exports, or null with the system's reason. The path is UTF-8.
// The library stays loaded, since a driver's threads may outlive whatever it was asked to free.
void* load_function(const char* path, const char* name, std::string& reason);

}  // namespace lite
