#pragma once

#include <chrono>
#include <future>
#include <type_traits>
#include <utility>

#include "base/quiet_thread.hpp"

/// Work that may never return, such as a write to a hung mount.
namespace gputally::launch {

/// `work` must own all that it uses, since it can outlive its caller.
template <typename Work>
std::future<std::invoke_result_t<Work>> in_background(Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  quiet_thread(std::move(task)).detach();
  return result;
}

template <typename Result>
bool is_done_within(const std::future<Result>& result, double wait_s) {
  return result.wait_for(std::chrono::duration<double>(wait_s)) == std::future_status::ready;
}

}  // namespace gputally::launch
