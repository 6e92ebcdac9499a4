// Spreads a loop over the threads. Workers only help: the calling thread takes tasks too, so a loop
// ends even if no worker ever starts.
#pragma once

#include <cstddef>

#include "base/function_ref.h"

namespace tensorpress {

// It must neither allocate nor throw, and not call parallelFor. `thread` is below threadCount().
using Task = FunctionRef<void(size_t index, size_t thread)>;

size_t threadCount();
// Between loops only. The calling thread counts, as number 0.
void setThreadCount(size_t count);

// How many threads are worth waking for so many multiply-adds, or steps as cheap.
size_t threadsFor(double work);

void parallelFor(size_t count, size_t threads, Task task);

// Cuts [0, count) into ranges, of items that take `workOfEach`.
void parallelRanges(size_t count, double workOfEach,
                    FunctionRef<void(size_t from, size_t to)> task);

// Makes the calling thread the worker with this number, from 1. It returns after dismissWorkers().
void serveAsWorker(size_t thread);
void dismissWorkers();

}  // namespace tensorpress
