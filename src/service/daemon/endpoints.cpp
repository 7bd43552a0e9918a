#include "service/daemon/endpoints.hpp"

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace gputally::service::daemon {
namespace {

/// Above the server's limit on connections, each of which waits for one answer at a time.
constexpr std::size_t kMostWaitingReads = 1024;

}  // namespace

std::set<int> chosen_ids(const Query& query, std::string_view kind, const std::set<int>& all) {
  const std::string parameter = lower(kind) + "_ids";
  if (!query.has(parameter)) return all;
  std::set<int> ids;
  for (const int id : query.indices(parameter)) {
    if (!all.contains(id)) {
      throw UnknownDevice(
          fmt::format("{} {} not found. Available: [{}]", kind, id, fmt::join(all, ", ")));
    }
    ids.insert(id);
  }
  return ids;
}

void submit_read(Worker& worker, Task task, const Reply& reply) {
  task.run = [run = std::move(task.run), reply] {
    if (!reply.is_abandoned()) run();
  };
  worker.submit(std::move(task), kMostWaitingReads);
}

}  // namespace gputally::service::daemon
