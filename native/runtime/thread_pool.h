#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace lite {

// Runs tasks on the calling thread and up to `threads - 1` workers, which start on first use.
// Workers spin briefly after a job, so a run wakes them once, and then sleep.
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

  // Calls `body(begin, end, thread)` on ranges that cover [0, count). It must not throw.
  template <class Body>
  void for_ranges(int64_t count, double cycles, const Body& body) {
    constexpr int kRangesPerThread = 16;
    int useful = threads_for(cycles);
    if (useful == 1 || count <= 1) return body(0, count, 0);
    int64_t ranges = std::min<int64_t>(
        {count, threads_ * kRangesPerThread, std::max<int64_t>(useful, int64_t(cycles / 20000))});
    auto task = [&](int64_t i, int thread) {
      body(count * i / ranges, count * (i + 1) / ranges, thread);
    };
    run(ranges, &task, [](const void* closure, int64_t i, int thread) {
      (*static_cast<const decltype(task)*>(closure))(i, thread);
    });
  }

 private:
  using Call = void (*)(const void* closure, int64_t task, int thread);
  struct Team;

  void run(int64_t tasks, const void* closure, Call call);
  void abandon_after_fork();

  int threads_;
  double least_shared_cycles_;
  unsigned generation_ = 0;
  std::unique_ptr<Team> team_;
};

}  // namespace lite
