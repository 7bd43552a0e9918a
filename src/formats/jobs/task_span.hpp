#pragma once

#include <cstdint>
#include <string_view>

namespace gputally {

struct TaskSpan {
  /// The one that is written first.
  std::int64_t first = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// Of the tasks in `12_7` or `12_[1-3,8-20:4]`. All are 0 if there is none.
TaskSpan task_span(std::string_view id);

}  // namespace gputally
