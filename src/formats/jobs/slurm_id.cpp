#include "formats/jobs/slurm_id.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/text_memo.hpp"

namespace gputally {
namespace {

/// Slurm's own limit on MaxArraySize.
constexpr std::int64_t kMostTasks = 4'000'001;

struct TaskRange {
  std::int64_t first;
  std::int64_t last;
  std::int64_t stride;
};

/// The ranges in `12_7` or `12_[1-3,5,8-20:4%2]`, as far as they can be read: sacct cuts long ones.
std::vector<TaskRange> task_ranges(std::string_view id) {
  take_until(id, '_');
  if (id.starts_with('[')) id.remove_prefix(1);
  std::vector<TaskRange> ranges;
  for (std::string_view list = id.substr(0, id.find_first_of("%]")); !list.empty();) {
    std::string_view text = take_until(list, ',');
    const auto first = parse_digits(take_until(text, '-'));
    const auto last = text.empty() ? first : parse_digits(take_until(text, ':'));
    const auto stride = text.empty() ? 1 : parse_digits(text);
    if (!first || !last || !stride || *last < *first || *stride == 0) break;
    ranges.push_back({.first = *first, .last = *last, .stride = *stride});
  }
  return ranges;
}

std::string ranges_of_mask(std::string_view hex) {
  const auto has_task = [&](std::size_t task) {
    if (task / 4 >= hex.size()) return false;
    const char digit = to_lower(hex[hex.size() - 1 - (task / 4)]);
    return (((is_digit(digit) ? digit - '0' : digit - 'a' + 10) >> (task % 4)) & 1) != 0;
  };
  std::string ranges;
  for (std::size_t task = 0; task < 4 * hex.size(); ++task) {
    if (!has_task(task)) continue;
    const std::size_t first = task;
    while (has_task(task + 1)) ++task;
    ranges += fmt::format("{}{}", ranges.empty() ? "" : ",", first);
    if (task > first) ranges += fmt::format("-{}", task);
  }
  return ranges;
}

}  // namespace

std::optional<StepId> split_step_id(std::string_view id, bool numbers_are_steps) {
  if (id.empty() || !is_digit(id.front())) return std::nullopt;
  const auto* mark =
      std::ranges::find_if(id, [](char c) { return !is_digit(c) && c != '_' && c != '+'; });
  // A spreadsheet with decimal commas saves step 123.1 as 123,1.
  if (mark == id.end() || (*mark != '.' && *mark != ',')) return std::nullopt;
  const StepId parts{.job = {id.begin(), mark}, .step = {mark + 1, id.end()}};
  if (same_text(parts.step, "batch") || same_text(parts.step, "extern")) return parts;
  const auto is = [&](std::string_view name) { return equals_ignoring_case(parts.step, name); };
  if (is("batch") || is("extern") || is("interactive")) return parts;
  const bool is_numbered_or_cut =
      !parts.step.empty() && (is_digit(parts.step.front()) || parts.step.ends_with('+'));
  return numbers_are_steps && is_numbered_or_cut ? std::optional(parts) : std::nullopt;
}

StepFacts facts_of_step(std::string_view step) {
  if (starts_ignoring_case(step, "bat")) return {.launch = Launch::kBatch};
  return {.launch = starts_ignoring_case(step, "int") ? Launch::kInteractive : Launch::kUnknown};
}

Launch launch_by_command(std::string_view submit_line, Launch otherwise) {
  const bool is_interactive = submit_line.starts_with("salloc") ||
                              (submit_line.starts_with("srun") && contains(submit_line, " --pty"));
  return is_interactive ? Launch::kInteractive : otherwise;
}

void set_slurm_id(JobDraft& draft, std::string_view id) {
  draft.id = id;
  if (const auto number = parse_digits(id)) {
    draft.raw_id = as_raw_id(static_cast<double>(*number));
    return;
  }
  std::string_view tasks = id;
  if (!parse_digits(take_until(tasks, '_')) || !(parse_digits(tasks) || tasks.starts_with('[')))
    return;
  draft.launch = Launch::kArray;
  if (!tasks.starts_with('[')) return;
  std::int64_t count = 0;
  for (const TaskRange& range : task_ranges(id)) {
    count = std::min(kMostTasks, count + ((range.last - range.first) / range.stride) + 1);
  }
  draft.tasks = static_cast<std::uint32_t>(std::max<std::int64_t>(count, 1));
}

std::string compose_slurm_id(const SlurmIdParts& parts) {
  if (parts.array_job_id > 0.0 && !parts.pending_tasks.empty()) {
    const bool is_mask = starts_ignoring_case(parts.pending_tasks, "0x");
    const std::string tasks =
        is_mask ? ranges_of_mask(parts.pending_tasks.substr(2)) : std::string(parts.pending_tasks);
    const bool lacks_throttle = parts.throttle > 0.0 && !contains(tasks, "%");
    return fmt::format("{}_[{}{}]", *parts.array_job_id, tasks,
                       lacks_throttle ? fmt::format("%{}", *parts.throttle) : "");
  }
  if (parts.array_job_id > 0.0 && parts.array_task_id)
    return fmt::format("{}_{}", *parts.array_job_id, *parts.array_task_id);
  if (parts.het_job_id > 0.0)
    return fmt::format("{}+{}", *parts.het_job_id, parts.het_offset.value_or(0));
  return parts.job_id ? fmt::to_string(*parts.job_id) : "";
}

bool includes_task(std::string_view pending, std::string_view other) {
  const auto others = task_ranges(other);
  return !others.empty() && std::ranges::any_of(task_ranges(pending), [&](const TaskRange& range) {
    const std::int64_t task = others.front().first;
    return task >= range.first && task <= range.last && (task - range.first) % range.stride == 0;
  });
}

TaskSpan task_span(std::string_view id) {
  const auto ranges = task_ranges(id);
  if (ranges.empty()) return {};
  return {.first = ranges.front().first,
          .least = std::ranges::min(ranges, {}, &TaskRange::first).first,
          .most = std::ranges::max(ranges, {}, &TaskRange::last).last};
}

std::uint32_t as_raw_id(Maybe<> number) {
  constexpr double kLargest = std::numeric_limits<std::uint32_t>::max();
  return number >= 1.0 && number <= kLargest ? static_cast<std::uint32_t>(*number) : 0;
}

}  // namespace gputally
