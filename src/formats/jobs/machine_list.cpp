#include "formats/jobs/machine_list.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/cells/time_reader.hpp"
#include "formats/jobs/fields.hpp"
#include "formats/table/chunks.hpp"

namespace gputally {
namespace {

constexpr std::string_view kMachineNames = "machineid machine node nodename hostname host sn";
constexpr std::string_view kGpuNames = "numberofgpus capgpu gpus numgpus gpucount gpu";
constexpr std::string_view kModelNames = "gputype gpumodel model";

std::optional<std::size_t> find_column(const std::vector<std::string>& names,
                                       std::string_view wanted) {
  for (const std::string_view each : split(wanted, ' ')) {
    if (const auto column = column_named(names, each)) return column;
  }
  return std::nullopt;
}

/// Shows every row to `visit`. False if any is broken or refused, for then this is another table.
bool read_all(Input& input, const Header& header, const std::function<bool(const Row&)>& visit) {
  const std::string_view text = input.peek(limits::kLineBytes);
  const TableShape shape{.header = header,
                         .rules = std::vector<ColumnRule>(header.names.size()),
                         .knows = is_common_job_column};
  Chunk chunk;
  chunk.append(text.substr(header.bytes_before));
  RowReader rows(shape);
  for (rows.start(chunk); rows.next();) {
    if (rows.is_broken() || !visit(rows.row())) return false;
  }
  return text.size() < limits::kLineBytes;
}

std::optional<JobReader> read_machines(Input& input, const Header& header) {
  const auto machine = find_column(header.names, kMachineNames);
  const auto gpus = find_column(header.names, kGpuNames);
  const auto model = find_column(header.names, kModelNames);
  const auto others = std::ranges::count_if(header.names, [](const std::string& name) {
    return is_common_job_column(name) && !find_column({name}, kMachineNames) &&
           !find_column({name}, kGpuNames) && !find_column({name}, kModelNames);
  });
  if (!machine || !gpus || others > 0 || find_column(header.names, "time timestamp"))
    return std::nullopt;

  std::map<std::string, GpuPool> pools;
  std::set<std::string> seen;
  const bool is_list = read_all(input, header, [&](const Row& row) {
    const auto count = parse_number(row[*gpus], DecimalMark::kPoint);
    const std::string name = to_clean_utf8(row[*machine]);
    if (!count || count.value < 0 || !seen.insert(name).second) return false;
    if (count.value == 0) return true;
    const std::string type = model ? lower(to_clean_utf8(row[*model])) : "";
    GpuPool& pool = pools[type];
    pool.model = type;
    pool.gpus += count.value;
    pool.nodes.push_back(name);
    return true;
  });
  if (!is_list || seen.empty()) return std::nullopt;
  JobReader reader{.format = "machine-list", .listed_rows = std::ssize(seen)};
  for (auto& [type, pool] : pools) reader.pools.push_back(std::move(pool));
  return reader;
}

std::optional<JobReader> read_gpus_by_date(Input& input, const Header& header,
                                           const ReadOptions& options) {
  const auto date = find_column(header.names, "date");
  const auto total = find_column(header.names, "total");
  if (!date || !total) return std::nullopt;

  TimeReader times({.zone = options.zone.value_or(TimeZone{}), .date_order = options.date_order});
  JobReader reader{.format = "gpus-by-date"};
  std::vector<GpuPool>& pools = reader.pools;
  const bool is_list = read_all(input, header, [&](const Row& row) {
    const auto day = times.read(row[*date]);
    const auto count = parse_number(row[*total], DecimalMark::kPoint);
    if (!day || !count || count.value < 0) return false;
    if (!pools.empty() && day.value.s <= pools.back().from_s) return false;
    ++reader.listed_rows;
    if (!pools.empty() && pools.back().gpus == count.value) return true;
    // The first count holds for earlier jobs too, and the last for later ones.
    if (!pools.empty()) pools.back().until_s = day.value.s;
    pools.push_back({.gpus = count.value, .from_s = pools.empty() ? Maybe<>{} : day.value.s});
    return true;
  });
  return is_list && !pools.empty() ? std::optional(reader) : std::nullopt;
}

}  // namespace

std::optional<JobReader> open_machine_list(Input& input, const ReadOptions& options) {
  std::vector<std::string_view> known{"date", "total"};
  for (const std::string_view names : {kMachineNames, kGpuNames})
    std::ranges::copy(split(names, ' '), std::back_inserter(known));
  const auto knows = [&](std::string_view name) {
    return std::ranges::count(known, folded(name)) > 0;
  };
  const auto header =
      find_header(input.peek_lines(std::size_t{16} << 10), knows, options.delimiter);
  if (!header) return std::nullopt;
  auto reader = read_machines(input, *header);
  return reader ? reader : read_gpus_by_date(input, *header, options);
}

}  // namespace gputally
