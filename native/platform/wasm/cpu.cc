#include "platform/cpu.h"

namespace lite {

// An engine refuses a whole module that has an instruction which it lacks. So each module holds one
// set, and whoever loads it has made the choice.
bool cpu_has(CpuFeature) { return false; }

size_t reported_level2_bytes() { return 0; }

}  // namespace lite
