// The life of a predictor: cloning, threads, running and freeing.
#include "capi/predictor.h"

#include <utility>

#include "backends/host/host_backend.h"
#include "platform/cores.h"

namespace {

// Each target here but `host` is a plug-in.
const lite::Microkernels* microkernels_of(const lite::Schedule& schedule, size_t target) {
  if (lite::kHasPlugins && schedule.targets[target]->hooks) return nullptr;
  return &static_cast<const lite::HostContext&>(*schedule.contexts[target]).microkernels;
}

}  // namespace

const char* lite_predictor::isa() const {
  if (!lite::kHasPlugins) return microkernels_of(*schedule, 0)->name;
  for (size_t target = 0; target < schedule->targets.size(); ++target) {
    if (const auto* microkernels = microkernels_of(*schedule, target)) return microkernels->name;
  }
  return "none";
}

lite::Contexts lite_predictor::make_contexts(int thread_count) const {
  const auto make = [&](size_t target) -> std::shared_ptr<lite::Context> {
    const auto* microkernels = microkernels_of(*schedule, target);
    if (lite::kHasPlugins && !microkernels) return schedule->targets[target]->make_context();
    return std::make_shared<lite::HostContext>(thread_count, *microkernels);
  };
  if (!lite::kHasPlugins) return {make(0)};
  lite::Contexts contexts(schedule->targets.size());
  for (size_t target = 0; target < contexts.size(); ++target) contexts[target] = make(target);
  return contexts;
}

void lite_predictor::log_threads() const {
  if (!log.callback) return;
  const int cores = lite::usable_cores();
  log.write(threads > cores ? LITE_LOG_WARNING : LITE_LOG_INFO,
            {"threads: ", threads.load(), ", usable cores: ", cores});
}

namespace lite {

LockedExecutor::LockedExecutor(lite_predictor* predictor)
    : predictor_(*required(predictor, "predictor")), lock_(predictor->mutex, std::try_to_lock) {
  if (!lock_) {
    throw StatusError(LITE_ERROR_BUSY,
                      "another thread is using this predictor. Give each thread a clone");
  }
  // A fork cut a call short. The old executor's state may be half changed, so it is leaked.
  std::unique_ptr<Executor>& executor = predictor->executor;
  if (predictor->mutex.was_abandoned()) {
    (void)std::exchange(executor, executor->fresh_copy()).release();
  }
}

}  // namespace lite

using namespace lite;

const char* lite_version(void) { return LITE_VERSION; }

lite_status lite_clone(const lite_predictor* source, lite_predictor** predictor) {
  return guarded(LITE_ERROR_ARGUMENT, [&] {
    *required(predictor, "predictor") = nullptr;
    required(source, "source");
    std::shared_ptr<State> state;
    if (kHasCaches && source->state) {
      state = std::make_shared<State>(source->schedule->file, source->state->capacities());
    }
    *predictor = new lite_predictor(source->schedule, source->threads, source->log, state);
  });
}

void lite_free(lite_predictor* predictor) { delete predictor; }

lite_status lite_verify_weights(const lite_predictor* predictor) {
  return guarded(LITE_ERROR_FILE,
                 [&] { required(predictor, "predictor")->schedule->file->verify_weights(); });
}

lite_status lite_set_threads(lite_predictor* predictor, int threads) {
  return guarded(LITE_ERROR_ARGUMENT, [&] {
    LockedExecutor executor(predictor);
    if (threads == 0) threads = default_threads();
    if (threads == predictor->threads) return;
    check_thread_count(threads);
    // Scratch sizes and work splits follow the thread count, so every kernel starts afresh.
    predictor->executor = executor->fresh_copy(predictor->make_contexts(threads));
    predictor->threads = threads;
    predictor->log_threads();
  });
}

int lite_threads(const lite_predictor* predictor) {
  return predictor ? predictor->threads.load() : 0;
}

const char* lite_isa(const lite_predictor* predictor) { return predictor ? predictor->isa() : ""; }

lite_status lite_run(lite_predictor* predictor) {
  return guarded(LITE_ERROR_RUN, [&] {
    LockedExecutor executor(predictor);
    predictor->cancelled = false;
    CancellationToken token(&predictor->cancelled);
    try {
      executor->run(token);
    } catch (const OutputTooLarge& error) {
      throw StatusError(LITE_ERROR_CAPACITY, error.what());
    }
  });
}

void lite_cancel(lite_predictor* predictor) {
  if (predictor) predictor->cancelled = true;
}

lite_status lite_shrink(lite_predictor* predictor) {
  return guarded(LITE_ERROR_MEMORY, [&] { LockedExecutor(predictor)->shrink(); });
}
