#pragma once

#include <gputally/error.hpp>

namespace gputally {

/// A mistake on the command line, which has an exit status of its own.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace gputally
