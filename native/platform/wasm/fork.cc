#include "platform/fork.h"

namespace lite {

bool call_after_fork(void (*)()) { return false; }

}  // namespace lite
