#include "tensor/parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace tensorpress {
namespace {

// About 10 µs. Handing over less costs more than it saves.
constexpr double kWorkWorthAThread = 250e3;
// More tasks than threads even out cores of different speeds.
constexpr size_t kRangesPerThread = 4;

size_t configuredThreads = 1;

}  // namespace

#if defined(__wasm__) && !defined(__wasm_atomics__)

void parallelFor(size_t count, size_t /*threads*/, Task task) {
  for (size_t index = 0; index < count; ++index) task(index, 0);
}

#else

namespace {

// A run's loops follow each other within microseconds, and waking a thread takes far longer.
constexpr int kSpinsBeforeSleep = 1 << 20;

// What is left to claim of a loop, and by whom. It is one word, so that a claim checks both.
struct alignas(8) Offer {
  uint32_t tasks;
  uint32_t threads;
};

// `task` and `count` stay as they are while any task is unfinished.
struct Loop {
  const Task* task = nullptr;
  size_t count = 0;
  std::atomic<Offer> offer{};
  std::atomic<size_t> unfinished = 0;
  alignas(64) std::atomic<int32_t> number = 0;
  std::atomic<int32_t> sleepers = 0;
  std::atomic<bool> isDismissed = false;
} loop;

void sleepWhile(int32_t number) {
  ++loop.sleepers;
#ifdef __wasm__
  __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&loop.number), number, -1);
#else
  loop.number.wait(number);
#endif
  --loop.sleepers;
}

void announce() {
  ++loop.number;
  if (loop.sleepers == 0) return;
#ifdef __wasm__
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&loop.number), UINT32_MAX);
#else
  loop.number.notify_all();
#endif
}

void takeTasks(size_t thread) {
  for (Offer offer = loop.offer; offer.tasks > 0 && thread < offer.threads;) {
    if (!loop.offer.compare_exchange_weak(offer, {offer.tasks - 1, offer.threads})) continue;
    (*loop.task)(loop.count - offer.tasks, thread);
    --loop.unfinished;
    offer = loop.offer;
  }
}

}  // namespace

void parallelFor(size_t count, size_t threads, Task task) {
  if (std::min(count, threads) <= 1) {
    for (size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  loop.task = &task;
  loop.count = count;
  loop.unfinished = count;
  loop.offer = {static_cast<uint32_t>(count), static_cast<uint32_t>(threads)};
  announce();
  takeTasks(0);
  // A page's main thread may not sleep.
  while (loop.unfinished > 0) {
  }
}

void serveAsWorker(size_t thread) {
  for (int32_t seen = loop.number; !loop.isDismissed; seen = loop.number) {
    takeTasks(thread);
    int spins = 0;
    while (loop.number == seen && spins < kSpinsBeforeSleep) ++spins;
    if (spins == kSpinsBeforeSleep) sleepWhile(seen);
  }
}

void dismissWorkers() {
  loop.isDismissed = true;
  announce();
}

#endif

size_t threadCount() { return configuredThreads; }
void setThreadCount(size_t count) { configuredThreads = std::max<size_t>(1, count); }

size_t threadsFor(double work) {
  return static_cast<size_t>(
      std::clamp(work / kWorkWorthAThread, 1.0, static_cast<double>(configuredThreads)));
}

void parallelRanges(size_t count, double workOfEach, FunctionRef<void(size_t, size_t)> task) {
  const size_t threads = threadsFor(static_cast<double>(count) * workOfEach);
  if (threads == 1) return task(0, count);
  const uint64_t ranges = std::min(count, threads * kRangesPerThread);
  parallelFor(ranges, threads, [&](uint64_t range, size_t) {
    task(count * range / ranges, count * (range + 1) / ranges);
  });
}

}  // namespace tensorpress
