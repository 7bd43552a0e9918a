#include "launch/process_status.hpp"

#include "base/text.hpp"

namespace gputally::launch {

// proc_pid_stat(5). The name may hold anything, so the fields count from its last bracket.
std::optional<ProcessStatus> parse_process_status(std::string_view text) {
  const std::size_t begin = text.find('(');
  const std::size_t end = text.rfind(") ");
  if (end == std::string_view::npos || begin > end) return std::nullopt;
  const auto fields = split(text.substr(end + 2), ' ');
  if (fields.size() < 20) return std::nullopt;
  // A first thread that has ended is a zombie too, while the others work on.
  const bool has_ended = (fields[0] == "Z" || fields[0] == "X") && parse_digits(fields[17]) <= 1;
  return ProcessStatus{.name = std::string(text.substr(begin + 1, end - begin - 1)),
                       .parent = parse_digits<pid_t>(fields[1]).value_or(0),
                       .start_time = std::string(fields[19]),
                       .has_ended = has_ended};
}

}  // namespace gputally::launch
