#include "runtime/thread_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "platform/cores.h"
#include "runtime/error.h"
#include "simd/spin.h"

namespace lite {
namespace {

constexpr std::chrono::microseconds kSpinTime{300};
// Most jobs follow each other sooner. Past this, a worker offers its core to other threads.
constexpr std::chrono::microseconds kTimeBeforeYield{50};
// Between distant cores, handing over a smaller job and its data takes longer than doing it.
constexpr double kLeastSharedCycles = 100000;
// But once the data lies in all their caches, gathering it into one takes longer still.
constexpr double kLeastFollowingCycles = 4000;
// A job can be stopped only between ranges, so none should last longer than this.
constexpr double kLongestRangeCycles = 1e7;
constexpr double kMostRanges = 1 << 20;

const CancellationToken::Flag kNeverCancelled{false};

}  // namespace

struct ThreadPool::Job {
  const void* closure;
  Call call;
  int64_t count, ranges = 1;
  double range_cycles = 0;
  const CancellationToken::Flag* cancelled = nullptr;

  void run(int64_t range, int thread) const {
    call(closure, count * range / ranges, count * (range + 1) / ranges, thread);
  }
};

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
    // More threads than there are big cores would only take turns on them.
    const bool fits_big_cores = threads <= allowed_big_cores();
    try {
      for (int i = 1; i < threads; ++i) {
        workers.emplace_back([this, i, fits_big_cores] {
          if (fits_big_cores) move_to_big_cores();
          serve(i);
        });
      }
    } catch (const std::exception&) {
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

  void work(int thread, CancellationToken& token) try {
    for (size_t i = 0; i < shares.size(); ++i) {
      Share& share = shares[(thread + i) % shares.size()];
      for (int64_t task; (task = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        token.charge(job.range_cycles);
        if (token.is_stopped()) return;
        job.run(task, thread);
      }
    }
  } catch (...) {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  }

  void await_job_after(uint64_t number) {
    auto ready = [&] { return state.load() / kJob != number || stopping.load(); };
    const auto start = std::chrono::steady_clock::now();
    for (unsigned spins = 1; !ready(); ++spins) {
      spin_pause();
      if (spins % 64) continue;
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > kSpinTime) {
        std::unique_lock lock(mutex);
        ++sleepers;
        wake.wait(lock, ready);
        --sleepers;
      } else if (waited > kTimeBeforeYield) {
        std::this_thread::yield();
      }
    }
  }

  void serve(int thread) {
    CancellationToken token(&kNeverCancelled);
    token.make_current();  // A task may use a pool of its own.
    for (uint64_t number = 0; await_job_after(number), !stopping;) {
      uint64_t seen = state.load();
      while ((seen & kOpen) && !state.compare_exchange_weak(seen, seen + 1)) {
      }
      number = seen / kJob;
      if (seen & kOpen) {
        token.follow(job.cancelled);
        work(thread, token);
        --state;
      }
    }
  }

  void run(const Job& next, CancellationToken& token) {
    const ForkDetector origin;
    const int64_t count = int64_t(shares.size());
    for (int64_t i = 0; i < count; ++i) {
      shares[i].next.store(next.ranges * i / count, std::memory_order_relaxed);
      shares[i].end = next.ranges * (i + 1) / count;
    }
    job = next;
    state += kJob + kOpen;
    if (sleepers.load()) {
      std::lock_guard lock(mutex);
      wake.notify_all();
    }
    work(0, token);
    state -= kOpen;
    for (unsigned spins = 0; state.load() & kInsideMask; ++spins) {
      if (spins < 4096) {
        spin_pause();
        continue;
      }
      expect(!origin.has_forked(), "a signal handler forked in the middle of the run");
      token.charge(CancellationToken::kNegligibleCycles);  // So that the workers hear of a stop.
      std::this_thread::yield();
    }
    if (has_failed) has_failed = false, std::rethrow_exception(std::exchange(failure, nullptr));
    token.throw_if_stopped();
  }

  alignas(64) std::atomic<uint64_t> state{0};
  Job job{};
  std::atomic<bool> stopping{false}, has_failed{false};
  alignas(64) std::atomic<int> sleepers{0};
  std::vector<Share> shares;
  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::thread> workers;
  std::exception_ptr failure;
};

ThreadPool::ThreadPool(int threads)
    : threads_(threads > 1 ? std::min(threads, usable_cores()) : 1) {
  const char* setting = std::getenv("LITE_SHARED_CYCLES");
  least_shared_cycles_ = setting ? std::atof(setting) : kLeastSharedCycles;
}

ThreadPool::~ThreadPool() = default;

bool ThreadPool::run_in_ranges(int64_t count, double cycles, const void* closure, Call call) {
  CancellationToken idle(&kNeverCancelled), *current = CancellationToken::current();
  CancellationToken& token = current ? *current : idle;
  int useful = threads_for(cycles);
  if (threads_ > 1 && cycles >= kLeastFollowingCycles) {
    if (has_spread_data_) useful = std::max(useful, cycles < least_shared_cycles_ ? threads_ : 1);
    has_spread_data_ = count > 1 && useful > 1;
  }
  if (count > 1 && (useful > 1 || cycles > kLongestRangeCycles)) {
    run({closure, call, count}, cycles, useful, token);
    return true;
  }
  // One op may be made of any number of short jobs.
  token.charge(cycles);
  token.throw_if_stopped();
  return false;
}

void ThreadPool::run(Job job, double cycles, int useful_threads, CancellationToken& token) {
  constexpr double kRangesPerThread = 16, kLeastRangeCycles = 20000;
  double ranges = std::min(cycles / kLongestRangeCycles + 1, kMostRanges);
  if (useful_threads > 1) {
    ranges = std::max(ranges, std::clamp<double>(cycles / kLeastRangeCycles, useful_threads,
                                                 threads_ * kRangesPerThread));
  }
  job.ranges = std::min(job.count, int64_t(ranges));
  job.range_cycles = cycles / double(job.ranges);
  job.cancelled = token.flag();
  if (useful_threads == 1) {
    for (int64_t range = 0; range < job.ranges; ++range) {
      token.charge(job.range_cycles);
      token.throw_if_stopped();
      job.run(range, 0);
    }
    return;
  }
#ifdef LITE_ONE_CALLER
  // No two runs overlap, so all pools of a size have the same workers, for good.
  static auto& teams = *new std::vector<std::unique_ptr<Team>>(usable_cores());
  std::unique_ptr<Team>& team = teams[threads_ - 1];
#else
  std::unique_ptr<Team>& team = team_.get();
#endif
  // The workers inherit this thread's affinity, which may have shrunk since the load.
  if (!team) team = std::make_unique<Team>(std::min(threads_, usable_cores()));
  team->run(job, token);
}

}  // namespace lite
