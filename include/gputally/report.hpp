#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gputally/error.hpp>

namespace gputally {

struct Document;

/// What `gputally report` finds, for a program that would rather not start the command.
class Report {
 public:
  /// Takes the command's arguments, such as `{"jobs.txt", "--gpus", "64"}`, and writes the files
  /// that they ask for. Prints nothing. Throws `Error`.
  explicit Report(const std::vector<std::string>& arguments);

  /// The warnings and the one-screen summary.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string html() const;

 private:
  std::shared_ptr<const Document> document_;
};

}  // namespace gputally
