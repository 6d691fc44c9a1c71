// After a fork only the forking thread exists, so locks and thread pools must start afresh.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <new>
#include <thread>

namespace lite {

// Differs between a process and its forked children.
inline unsigned fork_generation() {
  static std::atomic<unsigned> generation{1};
  static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  (void)registered;
  return generation.load(std::memory_order_relaxed);
}

// A mutex that a forked child finds unlocked, whoever held it in the parent.
class ForkSafeMutex {
 public:
  void lock() {
    renew_after_fork();
    mutex_.lock();
  }
  bool try_lock() {
    renew_after_fork();
    return mutex_.try_lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  void renew_after_fork() {
    unsigned now = fork_generation();
    if (ready_.load(std::memory_order_acquire) == now) return;
    if (claimed_.exchange(now) != now) {
      new (&mutex_) std::mutex;
      ready_.store(now, std::memory_order_release);
    }
    while (ready_.load(std::memory_order_acquire) != now) std::this_thread::yield();
  }

  std::mutex mutex_;
  std::atomic<unsigned> claimed_{fork_generation()};
  std::atomic<unsigned> ready_{fork_generation()};
};

}  // namespace lite
