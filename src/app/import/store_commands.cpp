#include "app/import/store_commands.hpp"

#include <cmath>
#include <filesystem>
#include <functional>

#include <fmt/format.h>

#include "app/common/time_flag.hpp"
#include "app/import/import_command.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "history/attempt_rows.hpp"
#include "history/removal.hpp"
#include "history/schema.hpp"
#include "history/stored_jobs.hpp"
#include "history/usage/stored_usage.hpp"

namespace gputally {
namespace {

Fact shown_fact(const char* key, const char* label, Unit unit, Value value) {
  return {.key = key,
          .label = label,
          .unit = unit,
          .value = std::move(value),
          .prominence = Prominence::kSummary};
}

Table stored_clusters(store::Database& database) {
  Table table{.key = "store.clusters",
              .title = "Jobs",
              .columns = {{"cluster", "Cluster"},
                          {"attempts", "Attempts", Unit::kCount},
                          {"unfinished", "Unfinished", Unit::kCount},
                          {"users", "Users", Unit::kCount},
                          {"first_time", "From", Unit::kTime},
                          {"last_time", "Until", Unit::kTime}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  database.for_each_row(
      "SELECT cluster, count(*), sum(span_bits = ?), nullif(count(DISTINCT user), 0), "
      "min(first_s), max(last_s) FROM attempts NOT INDEXED GROUP BY cluster ORDER BY cluster",
      {history::kUnfinishedSpanBits}, [&](const store::Statement& row) {
        history::CellReader cells(row);
        const std::string cluster = cells.text();
        table.rows.push_back({Value::unless_empty(cluster), cells.whole(), cells.whole(),
                              cells.number(), cells.number(), cells.number()});
      });
  return table;
}

Document store_document(const std::string& path, const Settings& settings, double patience_s) {
  store::Database database = history::open_store(path, patience_s);
  const store::Row totals = database.query(
      "SELECT (SELECT count(*) FROM attempts), count(*), max(imported_s) FROM inputs")[0];
  const TimeZone zone = settings.reading.zone.value_or(TimeZone{});
  const Maybe<> imported_s = totals[2].number();
  const history::UsageOutline usage = history::outline_usage(database);
  Section section{
      .key = "store",
      .title = "The store",
      .facts = {shown_fact("store.attempts", "Attempts", Unit::kCount, totals[0].whole()),
                shown_fact("store.gpu_days", "GPU-days with samples", Unit::kCount, usage.records),
                shown_fact("store.first_sampled_day", "Sampled from", Unit::kTime, usage.first_s),
                shown_fact("store.last_sample", "Sampled until", Unit::kTime, usage.last_s),
                shown_fact("store.inputs", "Inputs", Unit::kCount, totals[1].whole()),
                // The document's clock may be one without dates.
                shown_fact("store.last_import", "Last import", Unit::kText,
                           imported_s ? Value(zone.iso(std::floor(*imported_s))) : Value()),
                shown_fact("store.size_bytes", "Size", Unit::kBytes,
                           std::filesystem::file_size(path)),
                shown_fact("store.version", "Format version", Unit::kCount,
                           history::schema().migrations.size()),
                shown_fact("store.disk", "Disk", Unit::kText,
                           history::is_on_shared_disk(path) ? "shared" : "local")},
      .tables = {stored_clusters(database)}};
  return {.title = "Store",
          .subtitle = to_clean_utf8(path),
          .simulated = history::holds_simulated_jobs(database),
          .sections = {std::move(section)},
          .hint = "",
          .zone = zone,
          .relative_clock = history::clock_of(database) == Clock::kRelative};
}

struct Removed {
  std::int64_t attempts = 0;
  std::int64_t gpu_days = 0;
  std::int64_t labels = 0;
};
using Removal = std::function<Removed(store::Database&, const Settings&, std::vector<Notice>&)>;

std::string removal_sentence(const Removed& removed) {
  std::string text = "Removed " + counted(removed.attempts, "attempt");
  if (removed.gpu_days > 0)
    text += " and " + counted(removed.gpu_days, "GPU-day") + " of telemetry";
  if (removed.labels > 0) text += " and " + counted(removed.labels, "label") + " of telemetry";
  return text + '.';
}

/// Removes attempts for good, and shows what is left.
void remove_from_store(const StoreRequest& request, const Removal& remove) {
  const Settings settings = load_settings(request.settings);
  const std::string path = store_to_use(request.store, settings);
  Removed removed;
  std::vector<Notice> notices;
  history::change_store(
      path, {.compacts = true, .patience_s = request.patience_s},
      [&](store::Database& database) { removed = remove(database, settings, notices); });
  Document document = store_document(path, settings, request.patience_s);
  document.notices = std::move(notices);
  document.answer = {removal_sentence(removed)};
  const auto tell = [&](const char* key, const char* label, std::int64_t count) {
    document.sections.front().facts.push_back(
        {.key = key, .label = label, .unit = Unit::kCount, .value = count});
  };
  tell("removed.attempts", "Attempts removed", removed.attempts);
  tell("removed.gpu_days", "GPU-days removed", removed.gpu_days);
  tell("removed.labels", "Labels removed", removed.labels);
  publish(document, request.output);
}

}  // namespace

void run_store_info(const StoreRequest& request) {
  const Settings settings = load_settings(request.settings);
  publish(store_document(store_to_use(request.store, settings), settings, request.patience_s),
          request.output);
}

void run_store_prune(const StoreRequest& request, const std::string& before) {
  remove_from_store(request, [&](store::Database& database, const Settings& settings,
                                 std::vector<Notice>& /*notices*/) {
    const Clock clock = history::clock_of(database).value_or(Clock::kUnix);
    const Maybe<> before_s = parse_time_flag("--before", before, clock, settings.reading);
    if (!before_s || (clock == Clock::kUnix && before_s > unix_now_s())) {
      throw UsageError("--before is no time in the past",
                       "To keep two years, give --before now-730days.");
    }
    return Removed{.attempts = history::prune(database, *before_s),
                   .gpu_days = history::prune_usage(database, *before_s)};
  });
}

void run_store_forget(const StoreRequest& request, const std::vector<std::string>& users) {
  remove_from_store(request, [&](store::Database& database, const Settings& /*settings*/,
                                 std::vector<Notice>& notices) {
    Removed removed;
    for (const std::string& typed : users) {
      const std::string user = to_clean_utf8(typed);
      if (user.empty()) throw UsageError("--user names nobody", "Give a user's name.");
      const std::int64_t labels = history::forget_usage_of(database, user);
      const std::int64_t attempts = history::forget(database, user);
      removed.labels += labels;
      removed.attempts += attempts;
      if (attempts + labels > 0) continue;
      notices.push_back({.id = "user-not-in-store",
                         .level = Notice::Level::kWarning,
                         .text = "The store holds no job of a user that was named.",
                         .remedy = "Give the name as reports show it.",
                         .example = excerpt(user)});
    }
    return removed;
  });
}

}  // namespace gputally
