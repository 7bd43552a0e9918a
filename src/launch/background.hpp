#pragma once

#include <chrono>
#include <future>
#include <string>
#include <type_traits>
#include <utility>

#include "base/error.hpp"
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

/// What `work` on the file at `path` returns or throws. Throws `Error` if that takes too long.
template <typename Work>
auto result_within(double wait_s, const std::string& path, Work work) {
  auto result = in_background(std::move(work));
  if (is_done_within(result, wait_s)) return result.get();
  throw Error(path + " does not answer", "Look for a mount that hangs.");
}

}  // namespace gputally::launch
