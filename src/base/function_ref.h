#pragma once

#include <utility>

namespace tensorpress {

template <class Signature>
class FunctionRef;

// A callback that borrows its callable. Unlike std::function, it neither allocates nor adds a
// virtual table for each lambda.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the signature says how each is passed.
      : callable_(&callable), call_([](const void* own, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(own))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace tensorpress
