#pragma once

#include <algorithm>
#include <cstdint>

#include "platform/fork.h"
#include "runtime/cancellation.h"

namespace lite {

// Runs tasks on the calling thread and up to `threads - 1` workers, which start on first use.
// Workers spin briefly after a job, so a run wakes them once, and then sleep.
// It uses no more threads than there are usable cores, since the rest would only take turns.
// The workers keep to the big cores if all the threads fit there. The caller is never moved.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return threads_; }

  // How many threads are worth using on work that takes one of them about this many cycles.
  int threads_for(double cycles) const {
    constexpr double kCyclesPerThread = 8000;
    if (cycles < least_shared_cycles_) return 1;
    return int(std::clamp(cycles / kCyclesPerThread, 1.0, double(threads_)));
  }

  // Calls `body(begin, end, thread)` on ranges that cover [0, count). If the body throws, or the
  // calling thread's CancellationToken says to stop, so does this, once no thread is inside the
  // body.
  template <class Body>
  void for_ranges(int64_t count, double cycles, const Body& body) {
    const Call call = [](const void* closure, int64_t begin, int64_t end, int thread) {
      (*static_cast<const Body*>(closure))(begin, end, thread);
    };
    if (cycles < CancellationToken::kNegligibleCycles ||
        !run_in_ranges(count, cycles, &body, call)) {
      body(0, count, 0);
    }
  }

 private:
  using Call = void (*)(const void* closure, int64_t begin, int64_t end, int thread);
  struct Job;
  struct Team;

  // False if the job is better done in one piece, which it leaves to the caller.
  bool run_in_ranges(int64_t count, double cycles, const void* closure, Call call);
  void run(Job job, double cycles, int useful_threads, CancellationToken& token);

  int threads_;
  double least_shared_cycles_;
  bool has_spread_data_ = false;  // The last job of any size was shared.
  ProcessLocal<Team> team_;
};

}  // namespace lite
