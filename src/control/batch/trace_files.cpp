#include "control/batch/trace_files.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/cells/number.hpp"
#include "formats/io/files.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"

namespace gputally::batch {
namespace {

constexpr std::int64_t kMostTraceLines = 5'000'000;
constexpr std::size_t kChoicesShown = 20;

using Names = std::vector<std::string_view>;

/// A row, by the names of its columns.
struct TraceRow {
  const Row* row = nullptr;
  std::map<std::string_view, std::size_t> columns;
  DecimalMark mark{};

  [[nodiscard]] std::string_view text(std::string_view name) const {
    return (*row)[columns.at(name)];
  }

  [[nodiscard]] std::string workload() const {
    return to_clean_utf8(
        fmt::format("{}/{}/{}", text("dataset"), text("network"), text("optimizer")));
  }

  [[nodiscard]] double number(std::string_view name) const {
    if (const auto parsed = parse_number(text(name), mark)) return parsed.value;
    throw Error(fmt::format("the {} '{}' is not a plain number", name, excerpt(text(name))),
                "Write it as in 128 or 12.5.");
  }

  [[nodiscard]] double amount(std::string_view name) const {
    const double value = number(name);
    if (value > 1e-9 && value < 1e12) return value;
    throw Error(fmt::format("the {} is {}", name, value), "Give a positive number below 1e12.");
  }

  [[nodiscard]] std::int64_t count(std::string_view name) const {
    const double value = amount(name);
    if (value == std::floor(value)) return static_cast<std::int64_t>(value);
    throw Error(fmt::format("the {} is {}", name, value), "Give a whole number.");
  }
};

void visit_trace_rows(Input& input, const Names& numbers,
                      const std::function<void(const TraceRow&)>& visit) {
  Names names = {"dataset", "network", "optimizer"};
  names.insert(names.end(), numbers.begin(), numbers.end());
  const std::string remedy = fmt::format("Give the columns {}.", fmt::join(names, ", "));
  const auto knows = [&names](std::string_view name) {
    return std::ranges::count(names, folded(name), folded) > 0;
  };
  const auto header = find_header(input.peek_lines(std::size_t{64} << 10), knows, "");
  if (!header) throw InputError("it has no header of a trace", remedy);

  TraceRow row;
  for (const std::string_view name : names) {
    if (std::ranges::count(header->names, folded(name), folded) != 1)
      throw InputError(fmt::format("there is no column {}, or more than one", name), remedy);
    row.columns[name] =
        std::ranges::find(header->names, folded(name), folded) - header->names.begin();
  }
  const TableShape shape{.header = *header,
                         .rules = std::vector<ColumnRule>(header->names.size()),
                         .knows = knows,
                         .joins_split_rows = false};
  input.skip(header->bytes_before);
  std::vector<std::size_t> number_columns;
  for (const std::string_view name : numbers) number_columns.push_back(row.columns[name]);
  row.mark = settle_conventions(input, shape, {}, {}, number_columns).decimal_mark;

  RowReader reader(shape);
  row.row = &reader.row();
  std::int64_t lines_before = header->lines_before;
  for (Chunk chunk; read_table_chunk(input, shape, Chunk::kUsualBytes, chunk);) {
    for (reader.start(chunk); reader.next();) {
      try {
        if (reader.is_broken())
          throw Error(fmt::format("{}: {}", reader.fault(), excerpt(reader.text())),
                      "Give each row a cell for each column.");
        visit(row);
      } catch (const Error& error) {
        throw InputError(error.what(), error.remedy(), lines_before + reader.line_number());
      }
    }
    lines_before += static_cast<std::int64_t>(reader.line_count());
    if (lines_before > kMostTraceLines)
      throw InputError(fmt::format("it has over {} lines", with_thousands(kMostTraceLines)),
                       "Keep only the workload's rows.");
  }
}

void read_trace_table(const std::string& path, const Names& numbers,
                      const std::function<void(const TraceRow&)>& visit) {
  try {
    gputally::Progress progress(0);
    Input input = open_text({.path = path}, progress);
    visit_trace_rows(input, numbers, visit);
  } catch (const InputError& error) {
    throw error.in_file(excerpt(path, 200));
  }
}

/// The one entry whose key `fits`.
template <typename Map, typename Fits>
auto& only_fit(Map& entries, const Fits& fits, std::string_view subject, const std::string& path) {
  if (entries.empty())
    throw Error(fmt::format("{} has no rows", excerpt(path, 200)), "Check that it is whole.");
  const auto keys = entries | std::views::keys;
  const auto count = std::ranges::count_if(keys, fits);
  if (count == 1) return *std::ranges::find_if(keys, fits).base();
  throw Error(fmt::format("{} {} of {} fits", count == 0 ? "no" : "more than one", subject,
                          excerpt(path, 200)),
              fmt::format("Give --{} one of {}.", subject,
                          fmt::join(keys | std::views::take(kChoicesShown), ", ")));
}

}  // namespace

Traces read_traces(const TraceChoice& choice) {
  using Sizes = std::map<std::int64_t, SizeTrace>;
  std::map<std::string, std::map<double, Sizes>> workloads;
  read_trace_table(
      choice.training_path, {"batch_size", "target_metric", "target_epoch"},
      [&](const TraceRow& row) {
        const bool is_missed = means_nothing(row.text("target_epoch"));
        workloads[row.workload()][row.number("target_metric")][row.count("batch_size")]
            .epochs.push_back(is_missed ? std::nullopt : std::optional(row.count("target_epoch")));
      });
  const auto is_workload = [&choice](const std::string& name) {
    return choice.workload.empty() || contains("/" + name + "/", "/" + choice.workload + "/");
  };
  const auto is_target = [&choice](double target) {
    return target == choice.target.value_or(target);
  };
  auto& [workload, targets] = only_fit(workloads, is_workload, "workload", choice.training_path);
  auto& [target, sizes] = only_fit(targets, is_target, "target", choice.training_path);

  Traces traces{.workload = workload, .target = target, .sizes = std::move(sizes)};
  read_trace_table(choice.power_path,
                   {"batch_size", "power_limit", "time_per_epoch", "average_power"},
                   [&traces](const TraceRow& row) {
                     if (row.workload() != traces.workload) return;
                     const auto size = traces.sizes.find(row.count("batch_size"));
                     if (size == traces.sizes.end()) return;
                     const double time_s = row.amount("time_per_epoch");
                     size->second.limits.push_back(
                         {.time_s = time_s, .energy_j = time_s * row.amount("average_power")});
                     traces.max_power_w = std::max(traces.max_power_w, row.amount("power_limit"));
                   });
  for (const auto& [size, trace] : traces.sizes)
    if (trace.limits.empty()) traces.unpriced_sizes.push_back(size);
  for (const std::int64_t size : traces.unpriced_sizes) traces.sizes.erase(size);
  if (traces.sizes.empty())
    throw Error(fmt::format("{} has none of the batch sizes of {}", excerpt(choice.power_path, 200),
                            excerpt(traces.workload, 200)),
                "Give a table of power with the same dataset, network and optimizer.");
  return traces;
}

}  // namespace gputally::batch
