#include "runtime/thread_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "runtime/fork.h"

namespace lite {
namespace {

constexpr std::chrono::microseconds kSpinTime{300};
// Between distant cores, handing over a smaller job and its data takes longer than doing it.
constexpr double kLeastSharedCycles = 100000;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

// Each thread starts on a share of its own, which keeps the same rows in the same core's cache
// from one op to the next, and then helps with the others'. The caller waits only for workers
// that joined the job, so a worker that gets no core delays nobody.
struct ThreadPool::Team {
  struct alignas(64) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  // `state` is the job's number, then whether it is open, then the count of workers inside it.
  static constexpr uint64_t kOpen = 1 << 16, kInsideMask = kOpen - 1, kJob = kOpen << 1;

  explicit Team(int threads) : shares(threads) {
    workers.reserve(threads);
    try {
      for (int i = 1; i < threads; ++i) workers.emplace_back([this, i] { serve(i); });
    } catch (const std::system_error&) {
      // The threads that did start take over the shares of those that could not.
    }
  }

  ~Team() {
    {
      std::lock_guard lock(mutex);
      stopping = true;
    }
    wake.notify_all();
    for (std::thread& worker : workers) worker.join();
  }

  void work(int thread) {
    for (size_t i = 0; i < shares.size(); ++i) {
      Share& share = shares[(thread + i) % shares.size()];
      for (int64_t task; (task = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        call(closure, task, thread);
      }
    }
  }

  void await_job_after(uint64_t job) {
    auto ready = [&] { return state.load() / kJob != job || stopping.load(); };
    auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (unsigned spins = 1; !ready(); ++spins) {
      relax();
      if (spins % 64 == 0 && std::chrono::steady_clock::now() > deadline) {
        std::unique_lock lock(mutex);
        ++sleepers;
        wake.wait(lock, ready);
        --sleepers;
      }
    }
  }

  void serve(int thread) {
    for (uint64_t job = 0; await_job_after(job), !stopping;) {
      uint64_t seen = state.load();
      while ((seen & kOpen) && !state.compare_exchange_weak(seen, seen + 1)) {
      }
      job = seen / kJob;
      if (seen & kOpen) {
        work(thread);
        --state;
      }
    }
  }

  void run(int64_t tasks) {
    int64_t count = int64_t(shares.size());
    for (int64_t i = 0; i < count; ++i) {
      shares[i].next.store(tasks * i / count, std::memory_order_relaxed);
      shares[i].end = tasks * (i + 1) / count;
    }
    state += kJob + kOpen;
    if (sleepers.load()) {
      std::lock_guard lock(mutex);
      wake.notify_all();
    }
    work(0);
    state -= kOpen;
    for (unsigned spins = 0; state.load() & kInsideMask; ++spins) {
      spins < 4096 ? relax() : std::this_thread::yield();
    }
  }

  alignas(64) std::atomic<uint64_t> state{0};
  const void* closure = nullptr;
  Call call = nullptr;
  std::atomic<bool> stopping{false};
  alignas(64) std::atomic<int> sleepers{0};
  std::vector<Share> shares;
  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::thread> workers;
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {
  const char* setting = std::getenv("LITE_SHARED_CYCLES");
  least_shared_cycles_ = setting ? std::atof(setting) : kLeastSharedCycles;
}

ThreadPool::~ThreadPool() { abandon_after_fork(); }

// The parent's workers do not exist in a forked child, and joining them would hang.
void ThreadPool::abandon_after_fork() {
  if (generation_ != fork_generation()) (void)team_.release();
  generation_ = fork_generation();
}

void ThreadPool::run(int64_t tasks, const void* closure, Call call) {
  abandon_after_fork();
  if (!team_) team_ = std::make_unique<Team>(threads_);
  team_->closure = closure;
  team_->call = call;
  team_->run(tasks);
}

}  // namespace lite
