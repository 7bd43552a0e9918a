#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputally {

/// Other processes that read shares of the samples. It only carries messages, whose content is
/// this folder's affair: `load_with_crew` writes them, and `sum_up_share` answers.
class Crew {
 public:
  using Ticket = std::int64_t;

  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  virtual ~Crew() = default;

  /// Where to cut so much input, as rising fractions of it. `row_bytes` is 0 if unknown.
  virtual std::vector<double> cuts_for(std::uint64_t bytes, std::uint64_t row_bytes) = 0;
  /// Goes with every task from now on.
  virtual void brief(std::string_view message) = 0;
  virtual Ticket submit(std::string_view task) = 0;
  /// Waits a moment for the answer. Once that is given, the ticket is spent.
  virtual std::optional<std::string> collect(Ticket ticket) = 0;
  virtual void cancel(Ticket ticket) = 0;
  /// This process is about to read a share itself, which begins in the input of that name.
  virtual void note_slow_path(std::string_view name, std::string_view reason,
                              std::string_view remedy) = 0;
};

/// What a worker does with a task, on one thread. It keeps nothing, so any task can be run again.
std::string sum_up_share(std::string_view brief, std::string_view task);

}  // namespace gputally
