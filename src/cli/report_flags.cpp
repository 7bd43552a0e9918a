#include "cli/report_flags.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "cli/flag_values.hpp"
#include "cli/flags.hpp"

namespace gputally {
namespace {

/// Reading gains little from more, and a login node is shared.
constexpr unsigned kUsualMostThreads = 8;

}  // namespace

void add_reading_flags(CLI::App& app, ClusterRequest& request) {
  ReadOptions& reading = request.reading;
  request.threads = std::min(available_cores(), kUsualMostThreads);
  app.option_defaults()->group("Reading");
  app.add_option("--timezone", request.settings.timezone,
                 "The cluster's zone, such as Europe/Oslo; by default UTC")
      ->type_name("ZONE");
  app.add_option_function<std::string>(
         "--columns", [&](const std::string& list) { reading.columns = parse_column_list(list); },
         "The columns of a table without a header")
      ->type_name("A,B,...");
  app.add_option("--delimiter", reading.delimiter, "What separates the cells, if it is not found")
      ->type_name("TEXT");
  add_choice(app, "--date-order", "Whether 01/02/2025 has the day or the month first",
             {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}}, reading.date_order);
  add_choice(app, "--decimal", "The decimal mark, if 1,234 could be either",
             {{"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}},
             reading.decimal_mark);
  add_duration(app, "--interval", reading.interval_s,
               "The seconds between samples that have no times", 0.001, kDay);
  app.add_option("--node", reading.node, "The node of samples that name none")->type_name("NAME");
  app.add_option("--prometheus", request.prometheus_url,
                 "Pull telemetry from this server, with GPUTALLY_PROMETHEUS_TOKEN if set")
      ->type_name("URL");
  add_settings_flag(app, request.settings.file);
  add_whole(app, "--threads", request.threads, "By default the cores that you may use, up to 8", 1,
            256);
}

void add_price_flags(CLI::App& app, PriceFlags& prices) {
  app.option_defaults()->group("Cost");
  add_number(app, "--price,--price-per-gpu-hour", prices.per_gpu_hour, "The price of a GPU-hour", 0)
      ->type_name("AMOUNT");
  add_number(app, "--price-per-kwh", prices.per_kwh, "The price of electricity", 0)
      ->type_name("AMOUNT");
  add_number(app, "--carbon", prices.carbon_g_per_kwh, "Grams of CO2e for each kWh", 0)
      ->type_name("GRAMS");
}

void add_filter_flags(CLI::App& app, ClusterRequest& request) {
  JobFilter& filter = request.filter;
  app.option_defaults()->group("Filters, as in sacct");
  app.add_option("-S,--since,--starttime", request.since,
                 "Count only from this time, cutting jobs at it")
      ->type_name("TIME");
  app.add_option("-E,--until,--endtime", request.until,
                 "Count only up to this time, cutting jobs at it")
      ->type_name("TIME");
  add_list(app, "-u,--user", "NAME", "Only these users", filter.users);
  add_list(app, "-A,--accounts,--account", "NAME", "Only these accounts", filter.accounts);
  add_list(app, "-r,--partition", "NAME", "Only these partitions", filter.partitions);
  add_list(app, "--qos", "NAME", "Only these QOS", filter.qos);
  add_list(app, "-M,--clusters,--cluster", "NAME", "Only these clusters", filter.clusters);
  add_unlisted_spelling(
      app, "--jobs",
      add_list(app, "-j,--job", "ID", "Only these jobs: 123, 123_4 or 123+1", filter.job_ids));
  add_list(app, "--name", "NAME", "Only jobs with these names", filter.names);
  add_repeatable(app, "-s,--state", "STATE,STATE", "Only these states", [&](const Texts& words) {
    filter.states = parse_states(words);
  })->delimiter(',');
  add_repeatable(app, "-N,--nodelist", "NODES", "Only jobs that ran on any of these",
                 [&](const Texts& lists) { filter.nodes = expand_nodes(lists); });
  app.add_flag("-a,--allusers", "All users, which is the default");
}

}  // namespace gputally
