// Makes a predictor from a source and options.
#include <cstring>

#include "backends/host/host_backend.h"
#include "capi/growable.h"
#include "capi/targets.h"
#include "platform/cores.h"
#include "platform/file_mapping.h"

namespace lite {
namespace {

static_assert(LITE_BUFFER_ALIGNMENT == kAlignment && LITE_REST_OF_FILE == kRestOfFile);
// An older caller's padding could hold anything, so a later field must not lie in it.
static_assert(sizeof(lite_options) == offsetof(lite_options, cache_folder) + sizeof(char*));

size_t byte_count(const lite_source& source) {
  required(source.bytes, "bytes");
  if (source.size > PTRDIFF_MAX) throw StatusError(LITE_ERROR_ARGUMENT, "its size is too large");
  return size_t(source.size);
}

void note_alignment(uint64_t position, const Log& log) {
  if (position % kAlignment == 0) return;
  const bool is_copied = position % ModelFile::kLeastAlignment;
  log.write(is_copied ? LITE_LOG_WARNING : LITE_LOG_INFO,
            {"the model is not aligned to 64 bytes, so it ",
             is_copied ? "was copied" : "may run more slowly"});
}

std::shared_ptr<ModelFile> open_source(const lite_source& source, const Log& log) {
  std::shared_ptr<ModelFile> file;
  switch (source.kind) {
    case LITE_SOURCE_PATH:
      return ModelFile::map(required(source.path, "path"));
    case LITE_SOURCE_COPY:
      return ModelFile::copy_of(source.bytes, byte_count(source));
    case LITE_SOURCE_BORROWED:
      file = ModelFile::borrow(source.bytes, byte_count(source));
      note_alignment(uintptr_t(source.bytes), log);
      return file;
    case LITE_SOURCE_DESCRIPTOR:
      file = ModelFile::map_part(source.descriptor, source.offset, source.size);
      note_alignment(source.offset, log);
      return file;
  }
  throw StatusError(LITE_ERROR_ARGUMENT, "the source's kind is unknown");
}

// Null stands for the model's own capacities.
std::shared_ptr<State> state_for(const std::shared_ptr<ModelFile>& file,
                                 const lite_options& options) {
  if (!options.capacity_count) return nullptr;
  if (!kHasCaches) throw MissingKernels({"caches"});
  Capacities capacities;
  for (size_t i = 0; i < options.capacity_count; ++i) {
    const lite_capacity& each = required(options.capacities, "capacities")[i];
    capacities.emplace_back(required(each.sequence, "sequence"), each.positions);
  }
  return std::make_shared<State>(file, capacities);
}

// `status` follows the steps, since each has its own kind of failure.
lite_predictor* load(const lite_source& source, const lite_options* given, lite_status& status) {
  const lite_options options = current_form(given, "lite_options");
  const Log log{options.log, options.log_user_data};
  const int threads = options.threads ? options.threads : default_threads();
  check_thread_count(threads);
  if (options.target_count) required(options.targets, "targets");
  if (!kHasPlugins) check_targets(options, log);

  status = LITE_ERROR_FILE;
  std::shared_ptr<ModelFile> file = open_source(source, log);

  status = LITE_ERROR_ARGUMENT;
  std::shared_ptr<State> state = state_for(file, options);

  status = LITE_ERROR_UNSUPPORTED;
  const char* isa = options.isa ? options.isa : "";
  std::vector<std::shared_ptr<Backend>> host{make_host_backend(threads, isa)};

  status = LITE_ERROR_FILE;
  auto predictor = kHasPlugins ? load_on_targets(file, state, host[0], threads, options, status)
                               : std::make_unique<lite_predictor>(
                                     std::make_shared<Schedule>(file, host), threads, log, state);
  const char* chosen = predictor->isa();
  if (*isa && std::strcmp(isa, chosen)) {
    log.write(LITE_LOG_WARNING, {"this CPU or this library lacks ", isa, ", so ", chosen, " runs"});
  }
  log.write(LITE_LOG_INFO, {"loaded ", file->bytes().size, " bytes for host with ", chosen});
  predictor->log_threads();
  return predictor.release();
}

}  // namespace
}  // namespace lite

using namespace lite;

lite_status lite_load(const lite_source* source, const lite_options* options,
                      lite_predictor** predictor) {
  lite_status status = LITE_ERROR_ARGUMENT;
  return guarded(status, [&] {
    *required(predictor, "predictor") = nullptr;
    const char* path =
        required(source, "source")->kind == LITE_SOURCE_PATH ? source->path : nullptr;
    const std::string prefix =
        path ? join("cannot load '", path, "': ") : "cannot load the model: ";
    try {
      *predictor = load(*source, options, status);
    } catch (const MissingKernels& error) {
      refuse_missing(prefix, error);
    } catch (Error& error) {
      rethrow_with(error, prefix);
    }
  });
}

lite_status lite_load_file(const char* path, lite_predictor** predictor) {
  const lite_source source{LITE_SOURCE_PATH, 0, path, nullptr, 0, 0};
  return lite_load(&source, nullptr, predictor);
}

lite_status lite_load_copy(const void* bytes, size_t size, lite_predictor** predictor) {
  const lite_source source{LITE_SOURCE_COPY, 0, nullptr, bytes, 0, size};
  return lite_load(&source, nullptr, predictor);
}

lite_status lite_load_borrowed(const void* bytes, size_t size, lite_predictor** predictor) {
  const lite_source source{LITE_SOURCE_BORROWED, 0, nullptr, bytes, 0, size};
  if (uintptr_t(bytes) % kAlignment == 0) return lite_load(&source, nullptr, predictor);
  return guarded(LITE_ERROR_ARGUMENT, [&] {
    *required(predictor, "predictor") = nullptr;
    fail("cannot load the model: its bytes are not aligned to 64. Align them, or call lite_load");
  });
}
