#include "formats/profile/sharing/scrub_database.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "formats/profile/nvidia/cupti.hpp"
#include "formats/profile/profile_database.hpp"
#include "formats/profile/sharing/redactor.hpp"

namespace gputally::profile {
namespace {

/// What may stay in one profiler's database, as lists of shell patterns. All else goes, so that a
/// table of some future version gives nothing away.
struct ScrubRules {
  std::string_view tables;
  /// The table of texts and its key, and the columns that refer to it.
  std::string_view strings;
  std::string_view string_key;
  std::string_view references;
  /// Columns that are emptied, as `table.column`.
  std::string_view payloads;
};

constexpr ScrubRules kNsysScrubRules{
    .tables =
        "CUPTI_ACTIVITY_KIND_* CUDA_GRAPH_* CUDA_UM_* CUDA_GPU_MEMORY_USAGE_EVENTS "
        "CUBLAS_EVENTS CUDNN_EVENTS NVTX_EVENTS MPI_* OSRT_API PROFILER_OVERHEAD GPU_METRICS "
        "ENUM_* TARGET_INFO_GPU TARGET_INFO_GPU_METRICS TARGET_INFO_CUDA_* "
        "TARGET_INFO_SESSION_START_TIME ANALYSIS_DETAILS DIAGNOSTIC_EVENT ThreadNames "
        "*META_DATA* StringIds",
    .strings = "StringIds",
    .string_key = "id",
    .references = "*.nameId *.textId *.demangledName *.shortName *.mangledName",
    .payloads = "*.jsonText *.jsonTextId *.binaryData *.callchainId"};

constexpr ScrubRules kNvprofScrubRules{
    .tables = "CUPTI_ACTIVITY_KIND_* Version StringTable",
    .strings = "StringTable",
    .string_key = "_id_",
    .references = "*KERNEL.name *_DEVICE.name *_MARKER.name *_MARKER.domain"};

constexpr ScrubRules kRocprofScrubRules{.tables = "A KERN HIP HSA COPY OPS rocTX"};

bool is_listed(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(split(patterns, ' '), [&](std::string_view pattern) {
    return !pattern.empty() && matches_glob(std::string(pattern), name);
  });
}

class DatabaseScrubber {
 public:
  DatabaseScrubber(const ProfileDatabase& database, const ScrubRules& rules)
      : database_(database), rules_(rules) {}

  std::set<std::string> scrub() {
    learn_secrets();
    run("BEGIN");
    drop_unlisted();
    if (&rules_ == &kNsysScrubRules) thin_nsys_tables();
    if (database_.has_table("CUPTI_ACTIVITY_KIND_MODULE"))
      run("DELETE FROM CUPTI_ACTIVITY_KIND_MODULE");
    if (database_.has_table(rules_.strings)) rebuild_strings();
    for (const auto& [table, columns] : database_.tables()) {
      if (is_listed(rules_.tables, table) && table != rules_.strings) redact_table(table, columns);
    }
    // This writes the file anew, with none of the free pages.
    run("COMMIT; VACUUM");
    return redactor_.spared();
  }

 private:
  void run(const std::string& script) const { database_.handle().run_script(script); }

  /// Shows `visit` each text in a table, with its row and column.
  void for_each_text(const std::string& table, const std::vector<std::string>& columns,
                     const auto& visit) const {
    std::string names;
    for (const std::string& column : columns) names += sql_name(column) + ", ";
    store::Statement rows(database_.handle(),
                          fmt::format("SELECT {}rowid FROM {}", names, sql_name(table)));
    const auto last = static_cast<int>(columns.size());
    while (rows.step()) {
      for (int at = 0; at < last; ++at) {
        if (rows.type(at) == store::Statement::Type::kBytes)
          visit(rows.whole(last), columns[at], rows.bytes(at));
      }
    }
  }

  void learn_setting(std::string_view name, std::string_view value) {
    if (name == "EXPORT_USER" || name.ends_with(":USER_NAME")) name = "user";
    if (name == "EXPORT_HOST" || name == "DEVICE_DISPLAY_NAME") name = "host";
    if (name.ends_with("ENVIRONMENT_VARIABLE")) name = take_until(value, '=');
    if (value.starts_with('"') && value.ends_with('"')) value = split(value, '"')[1];
    redactor_.learn_setting(name, value);
    redactor_.learn_from_paths(value);
  }

  void learn_secrets() {
    for (const char* table :
         {"TARGET_INFO_SYSTEM_ENV", "META_DATA_CAPTURE", "META_DATA_EXPORT", "EXPORT_META_DATA"}) {
      for (TableRows rows = database_.select(table, {"name", "value"}); rows.next();)
        learn_setting(rows.bytes(0), rows.bytes(1));
    }
    for (const auto& [table, columns] : database_.tables()) {
      if (table.starts_with("CUPTI_") || !is_listed(rules_.tables, table)) continue;
      for_each_text(table, columns, [&](std::int64_t, const std::string&, std::string_view text) {
        redactor_.learn_from_paths(text);
      });
    }
  }

  void drop_unlisted() const {
    std::vector<std::string> drops;
    store::Statement objects(database_.handle(), "SELECT type, name FROM sqlite_schema");
    while (objects.step()) {
      const std::string_view type = objects.bytes(0);
      const std::string_view name = objects.bytes(1);
      const bool goes = type == "view" || type == "trigger" ||
                        (type == "table" && !is_listed(rules_.tables, name));
      if (goes && !name.starts_with("sqlite_"))
        drops.push_back(fmt::format("DROP {} IF EXISTS {}", type, sql_name(name)));
    }
    run(fmt::to_string(fmt::join(drops, ";")));
  }

  /// The threads' names list every process on the machine, and the settings hold the environment.
  void thin_nsys_tables() const {
    std::string traced = "SELECT 0";
    for (const auto& [table, columns] : database_.tables()) {
      if (contains(table, "META_DATA")) {
        run(fmt::format(
            "DELETE FROM {} WHERE (name GLOB 'EXPORT_PRODUCT_*' OR name GLOB 'EXPORT_SCHEMA_*' OR "
            "name IN ('CAPTURE_EVENT_TYPE', 'EXPORT_PARAM_TIME_NORMALIZE')) IS NOT TRUE",
            sql_name(table)));
      } else if (table != "ThreadNames" && is_listed(rules_.tables, table) &&
                 database_.has_column(table, "globalTid")) {
        traced += fmt::format(" UNION SELECT globalTid FROM {}", sql_name(table));
      }
    }
    if (database_.has_column("ThreadNames", "globalTid"))
      run(fmt::format("DELETE FROM ThreadNames WHERE (globalTid IN ({})) IS NOT TRUE", traced));
  }

  /// For each text that stays, whether it names a kernel or a call.
  [[nodiscard]] std::map<std::int64_t, bool> referenced_strings() const {
    std::map<std::int64_t, bool> names_code;
    for (const auto& [table, columns] : database_.tables()) {
      if (!is_listed(rules_.tables, table)) continue;
      const bool is_code = is_listed("*KERNEL *RUNTIME OSRT_API", table);
      for (const std::string& column : columns) {
        if (!is_listed(rules_.references, fmt::format("{}.{}", table, column))) continue;
        for (TableRows rows = database_.select(table, {column}); rows.next();) {
          if (const auto id = rows.whole(0)) names_code[*id] |= is_code;
        }
      }
    }
    return names_code;
  }

  /// Anew, because nvprof's table demands that texts differ, which redacted ones need not.
  void rebuild_strings() {
    const std::map<std::int64_t, bool> names_code = referenced_strings();
    std::map<std::int64_t, std::string> kept;
    for (TableRows rows = database_.select(rules_.strings, {rules_.string_key, "value"});
         rows.next();) {
      const auto use = names_code.find(rows.whole(0).value_or(-1));
      if (use != names_code.end() && use->second) redactor_.spare_names_in(rows.bytes(1));
      // nvprof will not open a file in which a text is missing.
      if (use != names_code.end() || &rules_ == &kNvprofScrubRules)
        kept[rows.whole(0).value_or(-1)] = use == names_code.end() ? "REDACTED" : rows.bytes(1);
    }
    run(fmt::format("DROP TABLE {0}; CREATE TABLE {0} ({1} INTEGER PRIMARY KEY, value TEXT)",
                    rules_.strings, rules_.string_key));
    store::Statement insert(database_.handle(),
                            fmt::format("INSERT INTO {} VALUES (?, ?)", rules_.strings));
    for (const auto& [id, text] : kept) write(insert, id, redactor_.redact(text));
  }

  void redact_table(const std::string& table, const std::vector<std::string>& columns) const {
    for (const std::string& column : columns) {
      if (is_listed(rules_.payloads, fmt::format("{}.{}", table, column)))
        run(fmt::format("UPDATE OR IGNORE {} SET {} = NULL", sql_name(table), sql_name(column)));
    }
    // nvprof's other tables hold only numbers and packed ids.
    if (&rules_ == &kNvprofScrubRules) return;
    std::map<std::string, std::vector<std::pair<std::int64_t, std::string>>> changes;
    for_each_text(table, columns,
                  [&](std::int64_t row, const std::string& column, std::string_view text) {
                    if (std::string redacted = redactor_.redact(text); redacted != text)
                      changes[column].emplace_back(row, std::move(redacted));
                  });
    for (const auto& [column, cells] : changes) {
      store::Statement update(
          database_.handle(),
          fmt::format("UPDATE {} SET {} = ?2 WHERE rowid = ?1", sql_name(table), sql_name(column)));
      for (const auto& [row, text] : cells) write(update, row, text);
    }
  }

  static void write(store::Statement& statement, std::int64_t key, const std::string& text) {
    statement.bind(1, key);
    statement.bind(2, text);
    statement.step();
    statement.reset();
  }

  const ProfileDatabase& database_;
  const ScrubRules& rules_;
  Redactor redactor_;
};

const ScrubRules& scrub_rules_for(const ProfileDatabase& database) {
  if (is_nsys_export(database)) return kNsysScrubRules;
  if (is_nvprof_database(database)) return kNvprofScrubRules;
  if (database.has_table("KERN") || database.has_table("A")) return kRocprofScrubRules;
  throw InputError("this database is from no profiler that gputally can scrub",
                   "Give an export of Nsight Systems, or a database of nvprof or rocprof.");
}

}  // namespace

std::set<std::string> scrub_database(const std::string& path) {
  const ProfileDatabase database(path, ProfileDatabase::Access::kRewrite);
  return DatabaseScrubber(database, scrub_rules_for(database)).scrub();
}

}  // namespace gputally::profile
