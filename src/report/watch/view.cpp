#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "report/values.hpp"
#include "report/watch/device_table.hpp"
#include "report/watch/outputs.hpp"

namespace gputally::watch {
namespace {

using Texts = std::vector<std::string>;

void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

/// After an empty line, unless there is nothing to add.
void append_part(Lines& lines, const Lines& part) {
  if (!part.empty()) lines.emplace_back();
  append(lines, part);
}

std::string joined(const auto& texts, std::string_view separator = ", ") {
  return fmt::to_string(fmt::join(texts, separator));
}

Line title(const Frame& frame, int columns) {
  std::map<std::string, int> models;
  for (const DeviceFrame& device : frame.devices) {
    if (device.is_gpu()) ++models[device.info.name];
  }
  Texts parts{frame.node};
  if (const std::string job = frame.label("hpc_job"); !job.empty()) parts.push_back("job " + job);
  for (const auto& [name, count] : models) parts.push_back(fmt::format("{} × {}", count, name));

  Line line(frame.is_simulated() ? "SIMULATED " : "", Style::kWarning);
  const std::string clock = slurm_duration(std::llround(frame.elapsed_s));
  const int room = columns - line.width() - display_width(clock) - 2;
  if (room > 0) line.add(fitted(joined(parts, " · "), room), Style::kBold);
  return line.pad(columns - line.width() - display_width(clock)).add(clock, Style::kFaint);
}

std::string yield_text(const Yield& yield, const std::string& unit) {
  if (!yield.units) return "unknown";
  std::string text = fmt::format("{} {}s/s", readable_number(yield.units_per_s), unit);
  if (!yield.j_per_unit) return text;
  text += fmt::format(", {}/{}", readable_energy(yield.j_per_unit), unit);
  if (!yield.j_per_unit_above_idle) return text + " (idle power not seen yet)";
  return fmt::format("{} ({} above idle)", text, readable_energy(yield.j_per_unit_above_idle));
}

std::string so_far_text(const WorkFrame& work) {
  std::string yield = yield_text(work.so_far, work.unit);
  if (!work.so_far.units) return yield;
  return fmt::format("{}; {} in all", yield, readable_number(work.so_far.units));
}

Line mark(const std::string& word) { return Line(padded_right(word, 11), Style::kFaint); }

Lines work_lines(const Frame& frame, int columns) {
  if (!frame.work) return {};
  Lines lines = wrapped(mark(fmt::format("Last {:.0f} s", frame.work->recent_s)),
                        yield_text(frame.work->recent, frame.work->unit), columns, Style::kBold);
  append(lines, wrapped(mark("So far"), so_far_text(*frame.work), columns));
  return lines;
}

Lines throttle_lines(const Frame& frame, int columns) {
  std::map<std::string, Texts> gpus_by_reason;
  for (const DeviceFrame& gpu : frame.devices) {
    if (!gpu.throttled_by) continue;
    for (const std::string_view reason : *gpu.throttled_by)
      gpus_by_reason[joined(split(reason, '-'), " ")].push_back(gpu.label);
  }
  Lines lines;
  for (const auto& [reason, gpus] : gpus_by_reason) {
    append(lines, wrapped(Line("Throttled  ", Style::kWarning),
                          fmt::format("by {}: {}", reason, joined(gpus)), columns));
  }
  return lines;
}

Lines note_lines(const Frame& frame, int columns) {
  std::map<std::string, Texts> devices_by_note;
  bool is_apportioned = false;
  for (const DeviceFrame& device : frame.devices) {
    if (!device.info.note.empty()) devices_by_note[device.info.note].push_back(device.label);
    is_apportioned = is_apportioned || device.info.share < 1;
  }
  Lines lines;
  const auto note = [&](const std::string& text) {
    append(lines, wrapped({}, text, columns, Style::kFaint));
  };
  if (is_apportioned) note("~ Apportioned: the job's share of the energy. Power is the device's.");
  for (const auto& [text, devices] : devices_by_note)
    note(devices.size() == frame.devices.size() ? text : joined(devices) + ": " + text);
  return lines;
}

Lines warning_lines(const Frame& frame, int columns) {
  Lines lines;
  for (const Warning& warning : frame.warnings)
    append(lines, wrapped(Line("! ", Style::kWarning), warning.text, columns));
  return lines;
}

Lines process_lines(const Frame& frame) {
  const auto row = [](std::string_view gpu, std::string_view pid, std::string_view memory,
                      std::string_view name) {
    return fmt::format("{}{}{}  {}", padded_right(gpu, 8), padded_left(pid, 9),
                       padded_left(memory, 10), name);
  };
  Lines lines;
  for (const DeviceFrame& gpu : frame.devices) {
    if (!gpu.processes) continue;
    for (const Process& process : *gpu.processes) {
      if (lines.empty()) lines.emplace_back(row("", "PID", "Memory", "Process"), Style::kFaint);
      lines.emplace_back(row(gpu.label, std::to_string(process.pid),
                             process.memory_mib ? readable_memory(process.memory_mib) : "–",
                             process.name.empty() ? "–" : process.name));
    }
  }
  return lines;
}

}  // namespace

Texts view_lines(const Frame& frame, Viewport viewport, const Texts& footer) {
  const int columns = viewport.terminal.columns;
  const Lines table = device_table(frame, columns);
  constexpr int kUsualColumns = 80;
  Lines lines{title(frame, std::min(columns, std::max(kUsualColumns, table.front().width())))};
  append_part(lines, table);
  append_part(lines, work_lines(frame, columns));
  Lines troubles = throttle_lines(frame, columns);
  append(troubles, warning_lines(frame, columns));
  append_part(lines, troubles);
  append_part(lines, process_lines(frame));
  Lines notes = note_lines(frame, columns);
  if (!footer.empty()) append(notes, wrapped({}, joined(footer, " · "), columns, Style::kFaint));
  append_part(lines, notes);

  const auto rows = static_cast<std::size_t>(std::max(viewport.rows, 1));
  if (lines.size() > rows)
    std::erase_if(lines, [](const Line& each) { return each.spans.empty(); });
  if (const std::size_t all = lines.size(); all > rows) {
    lines.resize(rows);
    lines.back() = Line(fmt::format("… {} more lines", all - rows + 1), Style::kFaint);
    if (!frame.warnings.empty())
      lines.back().add(", " + counted(std::ssize(frame.warnings), "warning"), Style::kWarning);
  }
  Texts texts;
  for (const Line& line : lines) texts.push_back(line.shown(viewport.terminal));
  return texts;
}

std::string total_text(const Frame& frame, Terminal terminal) {
  Lines lines{Line(frame.is_simulated() ? "SIMULATED " : "", Style::kWarning)
                  .add(fmt::format("In {} on {}:", readable_timing(frame.elapsed_s), frame.node),
                       Style::kBold)};
  int label_columns = 9;
  for (const DeviceFrame& device : frame.devices)
    label_columns = std::max(label_columns, display_width(device.label));
  for (const DeviceFrame& row : rows_of(frame)) {
    Line& line = lines.emplace_back("  " + padded_right(row.label, label_columns));
    line.add(padded_left(energy_text(row), 9), Style::kBold);
    if (const Maybe<> mean_w = row.energy_j() / frame.elapsed_s)
      line.add(padded_left(readable_power(mean_w), 9) + " on average");
    if (row.info.share < 1) line.add(", apportioned");
  }
  if (frame.work)
    append(lines, wrapped(Line("  Work     "), so_far_text(*frame.work), terminal.columns));
  std::string text;
  for (const Line& line : lines) text += line.shown(terminal) + '\n';
  return text;
}

}  // namespace gputally::watch
