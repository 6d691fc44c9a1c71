#pragma once

#include <atomic>

#include "capi/log.h"
#include "capi/status.h"
#include "kernels/host_context.h"
#include "runtime/executor.h"

struct lite_predictor {
  lite_predictor(std::shared_ptr<const lite::Schedule> shared, int thread_count, lite::Log logger,
                 std::shared_ptr<lite::State> shared_state = nullptr)
      : schedule(std::move(shared)),
        log(logger),
        threads(thread_count),
        executor(std::make_unique<lite::Executor>(schedule, make_contexts(thread_count),
                                                  std::move(shared_state))),
        state(executor->state()) {}

  // Of a predictor that has no `host` among its targets, "none".
  const char* isa() const;
  lite::Contexts make_contexts(int thread_count) const;
  void log_threads() const;

  const std::shared_ptr<const lite::Schedule> schedule;
  const lite::Log log;
  std::atomic<int> threads;
  std::atomic<bool> cancelled{false};
  std::unique_ptr<lite::Executor> executor;
  const std::shared_ptr<lite::State> state;  // The executor's, for those who do not hold the lock.
  lite::ForkSafeMutex mutex;
};

namespace lite {

// A predictor's executor, locked for one call. It refuses to wait for another thread, since that
// would only hide a race on the buffers.
class LockedExecutor {
 public:
  explicit LockedExecutor(lite_predictor* predictor);
  Executor* operator->() const { return predictor_.executor.get(); }

 private:
  lite_predictor& predictor_;
  std::unique_lock<ForkSafeMutex> lock_;
};

}  // namespace lite
