#include "ingest/pai_join.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "base/text.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "ingest/repeats.hpp"

namespace gputally {

std::vector<bool> join_pai_tables(JobTable& table) {
  const auto has_input = [&](std::string_view format) {
    return std::ranges::find(table.inputs, format, &InputReport::format) != table.inputs.end();
  };
  if (!has_input(kPaiJobsFormat)) return {};
  if (!has_input(kPaiTasksFormat)) {
    table.notices.push_back(
        {.id = "no-gpu-column",
         .level = Notice::Level::kWarning,
         .text = "PAI's job table has neither GPUs nor start times, so GPU-hours are unknown.",
         .remedy = "Name its task table too."});
    return {};
  }

  struct Parent {
    std::size_t index;
    Maybe<> first_start_s;
  };
  std::unordered_map<std::string_view, Parent> parents;
  for (std::size_t index = 0; index < table.jobs.size(); ++index) {
    const Job& job = table.jobs[index];
    if (table.inputs[job.input].format == kPaiJobsFormat)
      parents.emplace(table.id_of(job), Parent{.index = index});
  }
  const auto for_each_task = [&](const std::function<void(Job&, Parent&)>& visit) {
    for (Job& task : table.jobs) {
      std::string_view id = table.id_of(task);
      const auto parent = parents.find(take_until(id, '/'));
      if (table.inputs[task.input].format == kPaiTasksFormat && parent != parents.end())
        visit(task, parent->second);
    }
  };
  for_each_task([](const Job& task, Parent& parent) {
    parent.first_start_s = least(parent.first_start_s, task.start_s);
  });

  std::vector<bool> has_tasks(table.jobs.size());
  for_each_task([&](Job& task, const Parent& parent) {
    const Job& job = table.jobs[parent.index];
    has_tasks[parent.index] = true;
    task.user = job.user;
    if (job.submit_s > parent.first_start_s) return;
    task.submit_s = job.submit_s;
    // The job's wait ends when its first task starts.
    if (task.started) task.wait_s = parent.first_start_s - job.submit_s;
  });
  remove_duplicates(table, has_tasks);
  return has_tasks;
}

}  // namespace gputally
