// A page sees how many cores there are, but not of what kind, and cannot choose among them.
#include "platform/cores.h"

#include <emscripten/threading.h>

#include "platform/cpu_quota.h"

namespace lite {

int allowed_cores() { return emscripten_num_logical_cores(); }

int allowed_big_cores() { return allowed_cores(); }

void move_to_big_cores() {}

int cpu_quota(const char*) { return kNoQuota; }

}  // namespace lite
