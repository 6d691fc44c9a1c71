// Opens the targets that a load names, and falls back where `host` follows one that fails.
#pragma once

#include "capi/predictor.h"

namespace lite {

// Without plug-ins: refuses any target but `host`, or logs that it is skipped.
void check_targets(const lite_options& options, const Log& log);

// With them: the predictor for the targets that work. `status` follows the steps.
std::unique_ptr<lite_predictor> load_on_targets(const std::shared_ptr<ModelFile>& file,
                                                const std::shared_ptr<State>& state,
                                                const std::shared_ptr<Backend>& host, int threads,
                                                const lite_options& options, lite_status& status);

}  // namespace lite
