#include "capi/targets.h"

#include <cstdlib>
#include <cstring>

#include "backends/plugin/plugin_backend.h"

namespace lite {
namespace {

const char* const* last_host_of(const lite_options& options) {
  const char* const* last_host = options.targets;
  for (auto name = options.targets; name != options.targets + options.target_count; ++name) {
    if (!std::strcmp(required(*name, "targets"), "host")) last_host = name;
  }
  return last_host;
}

// `target` is a backend's name, perhaps with a colon and the number of a device.
std::shared_ptr<Backend> open_plugin(const char* target, const lite_options& options, int threads) {
  const size_t length = std::strcspn(target, ":");
  char* end = nullptr;
  const long device = target[length] ? std::strtol(target + length + 1, &end, 10) : 0;
  const bool is_valid = !end || (!*end && end[-1] != ':' && device >= 0 && device <= INT16_MAX);
  std::string names = "'host'", problems;
  for (size_t i = 0; i < options.backend_count + options.backend_library_count; ++i) {
    lite_backend table;
    try {
      const size_t library = i - options.backend_count;
      table = checked_table(
          i < options.backend_count
              ? options.backends[i]
              : load_backend_table(required(options.backend_libraries[library], "a library")));
    } catch (const Error& error) {
      problems += join(" (", error.what(), ")");
      continue;
    }
    if (is_valid && std::string_view(target, length) == table.name) {
      return std::make_shared<PluginBackend>(table, int(device), threads, options.cache_folder);
    }
    names += join(", '", table.name, "'");
  }
  fail("this library has no target '", target, "', only ", names, problems);
}

}  // namespace

// An app names the same targets on every device, so one that is absent may fall back on `host`.
void check_targets(const lite_options& options, const Log& log) {
  const char* const* last_host = last_host_of(options);
  for (auto name = options.targets; name != options.targets + options.target_count; ++name) {
    if (!std::strcmp(*name, "host")) continue;
    const std::string problem = join("this library has no target '", *name, "', only 'host'");
    if (name >= last_host) throw StatusError(LITE_ERROR_UNSUPPORTED, problem);
    log.write(LITE_LOG_WARNING, {problem, ", so it is skipped"});
  }
}

std::unique_ptr<lite_predictor> load_on_targets(const std::shared_ptr<ModelFile>& file,
                                                const std::shared_ptr<State>& state,
                                                const std::shared_ptr<Backend>& host, int threads,
                                                const lite_options& options, lite_status& status) {
  const Log log{options.log, options.log_user_data};
  status = LITE_ERROR_ARGUMENT;
  if (options.backend_count) required(options.backends, "backends");
  if (options.backend_library_count) required(options.backend_libraries, "backend_libraries");
  const char* const* last_host = last_host_of(options);

  status = LITE_ERROR_UNSUPPORTED;
  std::vector<std::shared_ptr<Backend>> targets;
  for (auto name = options.targets; name != options.targets + options.target_count; ++name) {
    try {
      targets.push_back(std::strcmp(*name, "host") ? open_plugin(*name, options, threads) : host);
    } catch (const Error& error) {
      if (name >= last_host) throw;
      log.write(LITE_LOG_WARNING, {error.what(), ", so it is skipped"});
    }
  }
  if (targets.empty()) targets.push_back(host);

  const auto plugin_of = [&](const std::shared_ptr<Backend>& target) {
    return target == host ? nullptr : static_cast<PluginBackend*>(target.get());
  };
  for (;;) {
    try {
      status = LITE_ERROR_FILE;
      auto predictor = std::make_unique<lite_predictor>(std::make_shared<Schedule>(file, targets),
                                                        threads, log, state);
      for (const auto& target : targets) {
        if (const PluginBackend* plugin = plugin_of(target)) {
          log.write(LITE_LOG_INFO, {"opened ", plugin->name(), ": ", plugin->description()});
        }
      }
      return predictor;
    } catch (const MissingKernels& error) {
      if (std::count(targets.begin(), targets.end(), host)) throw;
      throw StatusError(LITE_ERROR_UNSUPPORTED, error.what());
    } catch (const Error& error) {
      auto failed = targets.begin();
      while (failed != targets.end() && (*failed == host || !plugin_of(*failed)->has_failed())) {
        ++failed;
      }
      if (failed != targets.end()) status = LITE_ERROR_UNSUPPORTED;
      if (!std::count(failed, targets.end(), host)) throw;
      log.write(LITE_LOG_WARNING, {error.what(), ", so it is skipped"});
      targets.erase(failed);
    }
  }
}

}  // namespace lite
