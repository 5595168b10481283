#pragma once

#include <cfenv>

namespace h5warp {

// Gives a scope IEEE's default arithmetic. A host program may have switched on flush-to-zero, traps or
// another rounding mode, and none of them may change what is stored or read.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&callers_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace h5warp
