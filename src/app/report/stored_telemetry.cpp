#include "app/report/stored_telemetry.hpp"

#include "history/store_file.hpp"
#include "history/usage/stored_usage.hpp"

namespace gputally {

std::optional<Telemetry> stored_telemetry(store::Database& database,
                                          const std::vector<SampleInput>& inputs,
                                          const SampleRequest& request, Site& site,
                                          JobTable& table) {
  if (table.jobs.empty()) table.clock = history::usage_clock(database).value_or(table.clock);
  const history::UsageRequest wanted{
      .period = request.window_on(table.clock),
      .calendar = {.zone = request.reading.zone.value_or(TimeZone{}), .cut = request.cut},
      .threads = request.ingest.threads};
  std::optional<store::Database> both;
  if (!inputs.empty()) {
    both = history::store_in_memory();
    both->transaction([&] {
      history::copy_usage(database, wanted.period, *both);
      history::import_usage(*both, inputs, request, table);
    });
  }
  auto telemetry = history::read_usage(both ? *both : database, wanted, site, table);
  if (!telemetry) {
    table.notices.push_back({.id = "no-samples",
                             .text = "The store holds no samples between --since and --until.",
                             .remedy = "`gputally store info` tells the period that it covers."});
  }
  return telemetry;
}

}  // namespace gputally
