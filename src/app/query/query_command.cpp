#include "app/query/query_command.hpp"

#include <algorithm>
#include <cstdio>
#include <type_traits>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "app/query/functions.hpp"
#include "app/query/reading_statement.hpp"
#include "app/query/views.hpp"
#include "base/error.hpp"
#include "history/store_file.hpp"
#include "history/stored_jobs.hpp"
#include "model/stored_samples.hpp"

namespace gputally {
namespace {

using query::View;
using store::SqliteHandle;

/// A view that the statement reads, and the places of the columns that it may read.
struct ViewInUse {
  const View* view = nullptr;
  std::vector<std::size_t> columns;
};
using Views = std::vector<ViewInUse>;

std::string table_behind(const View& view) { return fmt::format("{}_rows", view.name); }

void create_view(const SqliteHandle& connection, const View& view, std::string_view select) {
  std::vector<std::string_view> names;
  std::ranges::transform(view.columns, std::back_inserter(names), &rows::Heading::name);
  connection.run_script(
      fmt::format("CREATE TEMP VIEW {} ({}) AS {}", view.name, fmt::join(names, ", "), select));
}

void create_empty_view(const SqliteHandle& connection, const View& view) {
  std::vector<std::string> columns;
  columns.reserve(view.columns.size());
  for (const rows::Heading& column : view.columns)
    columns.push_back(fmt::format("{} {}", column.name, query::sql_type(column.type)));
  connection.run_script(
      fmt::format("CREATE TABLE {} ({})", table_behind(view), fmt::join(columns, ", ")));
  create_view(connection, view, "SELECT * FROM " + table_behind(view));
}

/// The columns that are not read stay NULL, which saves most of the time and the memory.
void fill_view(const SqliteHandle& connection, const ViewInUse& used, query::Source& source) {
  std::vector<std::string_view> names;
  names.reserve(used.columns.size());
  for (const std::size_t column : used.columns) names.push_back(used.view->columns[column].name);
  store::Statement insert(connection, fmt::format("INSERT INTO {} ({}) VALUES ({})",
                                                  table_behind(*used.view), fmt::join(names, ", "),
                                                  fmt::join(std::vector(names.size(), '?'), ", ")));
  connection.run_script("BEGIN");
  used.view->fill(source, [&](std::span<const rows::Cell> cells) {
    int parameter = 0;
    const auto bind = [&]<typename T>(T value) {
      if constexpr (std::is_same_v<T, std::monostate>) {
        insert.bind_null(++parameter);
      } else {
        insert.bind(++parameter, value);
      }
    };
    for (const std::size_t column : used.columns) std::visit(bind, cells[column]);
    insert.step();
    insert.reset();
  });
  connection.run_script("COMMIT");
}

/// Also finds the statement's mistakes, before any input is read.
Views views_used(const SqliteHandle& connection, const std::string& sql) {
  const query::ReadingStatement statement(connection, sql);
  Views views;
  for (const View& view : query::all_views()) {
    if (!statement.reads(table_behind(view))) continue;
    ViewInUse used{.view = &view};
    for (std::size_t i = 0; i < view.columns.size(); ++i) {
      const std::string_view name = view.columns[i].name;
      if (statement.may_read(view.name, name)) used.columns.push_back(i);
    }
    if (used.columns.empty()) used.columns = {0};
    views.push_back(std::move(used));
  }
  return views;
}

void answer(const SqliteHandle& connection, const QueryRequest& request, bool simulated) {
  query::ReadingStatement statement(connection, request.sql);
  if (simulated && request.format != query::Format::kJson)
    static_cast<void>(std::fputs("SIMULATED: these rows are of a simulated cluster\n", stderr));
  query::write_result({.columns = statement.column_names(),
                       .next_row = [&](std::vector<Value>& row) { return statement.next_row(row); },
                       .simulated = simulated},
                      request.format);
}

bool takes_store_as_it_is(const ClusterRequest& request) {
  return !request.store.empty() && request.paths.empty() && !request.sacct &&
         request.prometheus_url.empty() && request.since.empty() && request.until.empty() &&
         !request.filter.narrows();
}

/// False if the store's own tables cannot answer, so that it has to be loaded.
bool answer_in_store(const QueryRequest& request, const Views& views, query::Timekeeping times) {
  const auto is_stored = [](const ViewInUse& used) { return !used.view->in_store.empty(); };
  if (!takes_store_as_it_is(request.cluster) || !std::ranges::all_of(views, is_stored))
    return false;
  store::Database database = history::open_store(request.cluster.store);
  // Without any, jobs are made from the labels of its telemetry.
  if (!history::holds_attempts(database)) return false;
  const bool simulated = history::holds_simulated_jobs(database);
  times.clock = history::clock_of(database).value_or(Clock::kUnix);
  query::add_functions(database.handle(), times);
  for (const ViewInUse& used : views)
    create_view(database.handle(), *used.view, used.view->in_store);
  answer(database.handle(), request, simulated);
  return true;
}

void warn_of_inputs(const query::Source& source, const Views& views) {
  std::string text = source.warnings(terminal_at(STDERR_FILENO));
  const ClusterContext& context = source.context();
  const bool has_telemetry = context.telemetry != nullptr || !context.table().reported_use.empty();
  for (const ViewInUse& used : views) {
    if (used.view->needs_telemetry && !has_telemetry)
      text += fmt::format("warning: {} is empty, as there is no telemetry.\n", used.view->name);
  }
  if (has_apportioned_sums(context.table()) &&
      std::ranges::any_of(views, [](const ViewInUse& used) { return used.view->needs_telemetry; }))
    text += "note: energy, means and peaks are apportioned from the store's five-minute sums.\n";
  static_cast<void>(std::fputs(text.c_str(), stderr));
}

}  // namespace

void run_query(const QueryRequest& request) {
  const Settings settings = load_settings(request.cluster.settings);
  query::Timekeeping times{.reading = reading_of(request.cluster, settings)};
  const SqliteHandle memory(":memory:", SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                            [](int, std::string_view message) {
                              throw Error(fmt::format("cannot hold the views: {}", message),
                                          "Ask about a shorter period, with --since and --until.");
                            });
  query::add_functions(memory, times);
  for (const View& view : query::all_views()) create_empty_view(memory, view);
  const Views views = views_used(memory, request.sql);
  if (answer_in_store(request, views, times)) return;

  ClusterRequest inputs = request.cluster;
  const auto needs_days = [](const ViewInUse& used) { return used.view->needs_days; };
  if (std::ranges::any_of(views, needs_days)) inputs.cut = samples::Calendar::Cut::kDays;
  const LoadedCluster cluster(load_cluster(inputs, settings));
  times.clock = cluster.parts().table.clock;
  times.reading.zone = cluster.parts().zone;
  query::Source source(cluster.context(), inputs.threads);
  for (const ViewInUse& used : views) fill_view(memory, used, source);
  warn_of_inputs(source, views);
  answer(memory, request, cluster.parts().table.simulated);
}

}  // namespace gputally
