#include "formats/jobs/keyed_records.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/jobs/table_jobs.hpp"
#include "formats/json/records.hpp"
#include "formats/json/value.hpp"
#include "formats/table/dialect.hpp"

namespace gputally {
namespace {

Dialect csv() { return {.delimiter = ",", .has_quotes = true}; }

/// Collects named values into lines of CSV, one for each record so that line numbers hold.
class RowWriter {
 public:
  explicit RowWriter(std::vector<std::string> names)
      : names_(std::move(names)), cells_(names_.size()) {
    for (std::size_t i = 0; i < names_.size(); ++i) columns_.emplace(lower(names_[i]), i);
  }

  void set(std::string_view name, std::string_view value) {
    const auto column = columns_.find(lower(name));
    if (column != columns_.end()) cells_[column->second] = csv_quoted(value);
  }
  void write(std::string& output) {
    for (std::string& cell : cells_) output.append(std::exchange(cell, {})).append(",");
    output += '\n';
  }
  /// A record that is not one of ours becomes a single cell, which the table reader rejects.
  static void write_broken(std::string_view record, std::string& output) {
    output.append(csv_quoted(excerpt(record, 200))).append("\n");
  }
  /// With the empty column after each line's last comma.
  [[nodiscard]] Header header() const {
    Header header{.dialect = csv(), .names = names_};
    header.names.emplace_back();
    return header;
  }

 private:
  std::vector<std::string> names_;
  std::vector<std::string> cells_;
  std::unordered_map<std::string, std::size_t> columns_;
};

/// What parts the pairs of Sonar's records, which a spreadsheet may have changed; empty if `head`
/// has no such record.
std::string_view sonar_delimiter(std::string_view head) {
  constexpr std::string_view kWrapping = "\" ";
  const std::size_t at = head.find("JobID=");
  if (at == std::string_view::npos) return {};
  const std::size_t line = head.rfind('\n', at) + 1;
  std::string_view lead = head.substr(line, at - line);
  lead.remove_prefix(std::min(lead.find_first_not_of(kWrapping), lead.size()));
  if (!lead.starts_with("v=")) return {};
  const std::string_view delimiter = lead.substr(lead.find_last_not_of(kWrapping), 1);
  return contains(",;\t|", delimiter) ? delimiter : "";
}

class FromKeyValue : public Converter {
 public:
  FromKeyValue(Input input, Dialect dialect, RowWriter rows)
      : Converter(std::move(input)), dialect_(std::move(dialect)), rows_(std::move(rows)) {}

 private:
  bool split_pairs(std::string_view line) {
    if (!split_cells(line, dialect_, pairs_)) return false;
    // A spreadsheet that took the whole line for one cell has quoted it.
    return pairs_.size() > 1 || split_cells(std::string(pairs_.front()), dialect_, pairs_);
  }

  bool convert(Input& input, std::string& output) override {
    std::string_view text = input.peek_lines(limits::kMiB);
    input.skip(text.size());
    while (!text.empty()) {
      const std::string_view line = trim(take_until(text, '\n'));
      if (is_decoration(line)) {
        output += '\n';
      } else if (!contains(line, "JobID=") || !split_pairs(line)) {
        RowWriter::write_broken(line, output);
      } else {
        for (std::string_view pair : pairs_) {
          const std::string_view key = trim(take_until(pair, '='));
          rows_.set(key, pair);
        }
        rows_.write(output);
      }
    }
    return !output.empty();
  }

  Dialect dialect_;
  RowWriter rows_;
  std::vector<std::string> pairs_;
};

class FromFlatJson : public Converter {
 public:
  FromFlatJson(Input input, RowWriter rows)
      : Converter(input_of("")), records_(std::move(input), "jobs"), rows_(std::move(rows)) {}

 private:
  bool convert(Input& /*unused*/, std::string& output) override {
    if (!records_.read_chunk(Chunk::kUsualBytes, chunk_)) return false;
    for (const Chunk::Record& record : chunk_.records) {
      const auto object = parser_.parse(chunk_.text_of(record));
      if (!object || !object->is_object()) {
        RowWriter::write_broken(chunk_.text_of(record), output);
      } else if (!(*object)["jobs"]) {
        object->for_each_member(
            [&](std::string_view key, JsonValue value) { rows_.set(key, value.as_cell()); });
        rows_.write(output);
      }
    }
    return true;
  }

  JsonRecords records_;
  RowWriter rows_;
  Chunk chunk_;
  JsonParser parser_;
};

/// The keys of the first records that could mean something in a table of jobs.
std::vector<std::string> keys_at_top(Input& input, const KnowsColumn& knows) {
  JsonRecords records(input_of(input.peek(4 * limits::kMiB)), "jobs");
  JsonParser parser;
  std::vector<std::string> keys;
  std::unordered_set<std::string> known;
  for (Chunk chunk; records.read_chunk(Chunk::kUsualBytes, chunk);) {
    for (const Chunk::Record& record : chunk.records) {
      parser.parse(chunk.text_of(record))
          .value_or(JsonValue{})
          .for_each_member([&](std::string_view key, JsonValue value) {
            if (keys.size() == limits::kColumns || value.as_cell().empty()) return;
            if (known.emplace(key).second) keys.emplace_back(key);
          });
    }
  }
  if (std::ranges::count_if(keys, knows) >= 2) return keys;
  throw WrongKindOfInput(
      "this JSON is not from sacct, slurmrestd, Sonar or Philly, nor a plain list of jobs",
      export_remedy());
}

}  // namespace

bool is_sonar_key_value(std::string_view head) { return !sonar_delimiter(head).empty(); }

JobReader open_sonar_key_value(Input input, const ReadOptions& options) {
  // Sonar leaves out what is empty or zero, so the first records need not show every key.
  const RowWriter rows({"JobID", "JobIDRaw", "Cluster", "User", "Account", "Partition", "QOS",
                        "State", "Submit", "Start", "End", "ElapsedRaw", "TimelimitRaw", "NodeList",
                        "ReqCPUS", "ReqTRES", "AllocTRES", "JobName"});
  const Dialect dialect{.delimiter = std::string(sonar_delimiter(input.peek(limits::kMiB))),
                        .has_quotes = true};
  JobReader reader =
      open_job_table(Input(std::make_unique<FromKeyValue>(std::move(input), dialect, rows)),
                     rows.header(), options);
  reader.format = "sonar-key-value";
  reader.columns.clear();
  return reader;
}

JobReader open_flat_json(Input input, const ReadOptions& options) {
  const RowWriter rows(keys_at_top(input, job_column_names(options)));
  return open_job_table(Input(std::make_unique<FromFlatJson>(std::move(input), rows)),
                        rows.header(), options);
}

}  // namespace gputally
