#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace gputally {

/// A failure that the user can act on. `what()` is the cause, with the file and line if any.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, std::string remedy)
      : std::runtime_error(cause), remedy_(std::move(remedy)) {}

  [[nodiscard]] const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

}  // namespace gputally
