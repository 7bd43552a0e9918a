#include "ingest/rows_without_ids.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

namespace gputally {
namespace {

using Index = std::uint32_t;

auto submission_of(const Job& job) {
  return std::tuple(job.submit_s.value_or(-1), job.cluster, job.user, job.name);
}

auto launch_of(const Job& job) {
  return std::tuple(job.start_s.value_or(-1), job.gpus.value_or(-1), job.partition,
                    submission_of(job));
}

auto content_of(const Job& job) {
  return std::tuple(launch_of(job), job.run_s.value_or(-1), job.state);
}

/// Among rows with one key, longest run first, marks each that `may_repeat` for which another input
/// has a row of its own.
void mark_repeats(const JobTable& table, std::size_t settled, std::vector<Index>& rows, auto key_of,
                  auto may_repeat, std::vector<bool>& is_duplicate) {
  std::ranges::sort(rows, {}, [&](Index row) {
    const Job& job = table.jobs[row];
    return std::tuple(key_of(job), -job.run_s.value_or(-1), is_unfinished(job.state), row);
  });
  std::size_t kept = 0;
  std::map<int, std::size_t> seen_by_input;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Job& job = table.jobs[rows[i]];
    if (i > 0 && key_of(job) != key_of(table.jobs[rows[i - 1]])) {
      kept = 0;
      seen_by_input.clear();
    }
    const int input = rows[i] < settled ? -1 : job.input;
    // One that was marked before has taken up another input's row, too.
    if (++seen_by_input[input] <= kept && may_repeat(job)) is_duplicate[rows[i]] = true;
    if (!is_duplicate[rows[i]]) ++kept;
  }
}

/// All the inputs that have the same columns.
struct Form {
  bool lacks_ids = false;
  Maybe<> first_s;
  Maybe<> last_s;
};

std::map<std::set<std::string>, Form> forms_of(const JobTable& table) {
  std::map<std::uint16_t, bool> lacks_ids;
  for (const Job& job : table.jobs) lacks_ids[job.input] |= table.id_of(job).empty();
  std::map<std::set<std::string>, Form> forms;
  for (const auto& [input, lacks] : lacks_ids) {
    std::set<std::string> meanings{lacks ? "" : "ids"};
    for (const ColumnUse& use : table.inputs[input].columns) meanings.insert(use.meaning);
    const Extent& extent = table.inputs[input].extent;
    Form& form = forms[meanings];
    form = {.lacks_ids = lacks,
            .first_s = least(form.first_s, extent.first_arrival_s),
            .last_s = greatest(form.last_s, greatest(extent.last_arrival_s, extent.last_start_s))};
  }
  return forms;
}

}  // namespace

void mark_repeats_without_ids(const JobTable& table, std::size_t settled,
                              std::vector<bool>& is_duplicate) {
  std::vector<Index> rows;
  for (Index index = 0; index < table.jobs.size(); ++index) {
    if (table.id_of(table.jobs[index]).empty()) rows.push_back(index);
  }
  const auto is_running = [](const Job& job) { return is_unfinished(job.state) && job.placed_s(); };
  const auto is_waiting = [](const Job& job) {
    return job.state == State::kPending && job.submit_s;
  };
  mark_repeats(
      table, settled, rows, content_of, [](const Job& /*job*/) { return true; }, is_duplicate);
  mark_repeats(table, settled, rows, launch_of, is_running, is_duplicate);
  mark_repeats(table, settled, rows, submission_of, is_waiting, is_duplicate);
}

void warn_of_unmatched_overlap(JobTable& table) {
  const auto forms = forms_of(table);
  const auto overlaps_another = [&](const auto& entry) {
    const Form& a = entry.second;
    return a.lacks_ids && std::ranges::any_of(forms, [&](const auto& other) {
             const Form& b = other.second;
             return &a != &b && !(a.last_s < b.first_s) && !(b.last_s < a.first_s);
           });
  };
  if (std::ranges::none_of(forms, overlaps_another)) return;
  table.notices.push_back(
      {.id = "overlap-not-matched",
       .level = Notice::Level::kWarning,
       .text = "An input without job ids may cover the same time as one with other columns. A job "
               "that is in both may be counted twice.",
       .remedy = "Leave one of them out, or export again with ids:",
       .command = kSacctCommand});
}

}  // namespace gputally
