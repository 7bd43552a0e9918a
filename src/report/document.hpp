#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/maybe.hpp"
#include "base/time.hpp"
#include "model/finding.hpp"
#include "model/notice.hpp"

namespace gputally {

/// What a value means, which decides how people see it. JSON and CSV keep the full number.
enum class Unit : std::uint8_t {
  kText,
  kCount,
  kNumber,
  kGpus,
  kGpuHours,
  kSeconds,   ///< Shown as `3.5 h`.
  kFraction,  ///< From 0 to 1, shown as a percentage.
  kMoney,     ///< In `Document::currency`.
  kTime,      ///< On the document's clock. JSON and CSV get ISO 8601, or seconds if it is relative.
  kTiming,    ///< Seconds that were measured finely, shown as `12 ms`, `1.25 s` or `3 min 20 s`.
  kJoules,    ///< Shown as `45.2 kJ`.
  kWatts,
  kMebibytes,
  kCelsius,
  kMegahertz,
  kGrams,
  kNanoseconds,  ///< Shown as `12.3 µs`.
  kBytes,        ///< Shown as `1.5 MB`, in powers of 1,000.
};

/// A fact's value or a table's cell. The default is "unknown", which is never shown as zero.
class Value {
 public:
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): rows are written as plain lists of values
  Value(bool flag) : data_(flag) {}
  template <std::integral Whole>
  Value(Whole number) : data_(static_cast<std::int64_t>(number)) {}
  Value(double number) : Value(Maybe<>(number)) {}
  Value(Maybe<> number) : data_(number ? Data(*number) : Data()) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  template <typename Present>
  Value(const std::optional<Present>& value) : Value(value ? Value(*value) : Value()) {}
  // NOLINTEND(google-explicit-constructor)

  /// For a text that is empty where it is unknown.
  static Value unless_empty(std::string_view text);

  [[nodiscard]] const Data& data() const { return data_; }
  [[nodiscard]] bool is_known() const { return data_.index() != 0; }

 private:
  Data data_;
};

/// How far to the front something stands. JSON and CSV hold everything.
enum class Prominence : std::uint8_t {
  kSummary,  ///< In the terminal too. A fact is one of the page's headline figures.
  kPage,     ///< On the page.
  kDetail,   ///< On the page but folded away, as the numbers behind a chart are.
  kData,     ///< Not shown to people, though a chart may draw it.
};

/// One figure.
struct Fact {
  /// Its path in the JSON, which carries the unit: `jobs.gpu_hours`.
  std::string key;
  std::string label;
  Unit unit = Unit::kText;
  Value value;
  /// What it means or, if it is unknown, why.
  std::string note;
  Prominence prominence = Prominence::kPage;
};

struct Column {
  /// Tables list their columns as `{key, label, unit}`, one to a line.
  Column(std::string column_key, std::string column_label, Unit column_unit = Unit::kText)
      : key(std::move(column_key)), label(std::move(column_label)), unit(column_unit) {}

  std::string key;
  std::string label;
  Unit unit;
};

/// Rows come in the order in which people should see them, because long tables are cut short in
/// the terminal and on the page.
struct Table {
  /// Its path in the JSON, where it is a list of objects, and the name of its CSV file:
  /// `usage.by_user`.
  std::string key;
  std::string title;
  std::string note;
  std::vector<Column> columns;
  std::vector<std::vector<Value>> rows;
  Prominence prominence = Prominence::kPage;
  /// The keys of the few columns that the terminal has room for; empty means all.
  std::vector<std::string> summary_columns;
  /// Whether the terminal shows every row, because the first are no more telling than the last.
  bool is_shown_whole = false;
};

/// A picture of one of the section's tables, so that every chart's numbers can be had as CSV.
struct Chart {
  enum class Kind : std::uint8_t {
    kBars,         ///< A group of upright bars for each `x`, one for each of `y`.
    kStackedBars,  ///< The same, stacked.
    kRanking,      ///< Lying bars, stacked if there are several `y`, the first row on top.
    kLines,        ///< A line for each of `y` over a numeric or time `x`; unknown cells are gaps.
    kAreas,        ///< Steps that hold from each `x` to the next, filled and stacked.
    kBoxes,        ///< `y` is five columns: low whisker, quartile, median, quartile, high whisker.
    kHeatMap,      ///< `x` across, `group` down, one `y` as the colour.
    kTimeline,     ///< A lane for each `group`, with a bar from `x` to the first `y`, coloured by
                   ///< the second and named by the third.
    kPoints,       ///< A dot for each row at `x` and one `y`, coloured by `group`. `overlays` are
                   ///< lines through the rows that have them.
  };

  Kind kind = Kind::kBars;
  std::string title;
  /// How to read it.
  std::string note;
  /// The table's key. The fields below name its columns, whose labels and units the axes take.
  std::string table;
  std::string x;
  std::vector<std::string> y;
  /// With one `y`: a series for each distinct value of this column.
  std::string group;
  /// Drawn as dashed lines over the rest, and not stacked: a capacity, for example.
  std::vector<std::string> overlays;
  /// Names the y axis where there are several `y`.
  std::string y_label;
  bool log_x = false;
  bool log_y = false;
  /// Lets the axes of lines begin near the least values, for changes that zero would flatten.
  bool is_cropped = false;
  /// Takes the page's whole width instead of half.
  bool wide = false;
  /// Draws only the first rows; 0 means all.
  std::size_t max_rows = 0;
};

struct Section {
  /// The anchor on the page.
  std::string key;
  std::string title;
  /// The section's answer, in a sentence or two.
  std::string lead;
  std::vector<Fact> facts;
  std::vector<Chart> charts;
  std::vector<Table> tables;
  /// What the inputs could not tell about this subject, and what would.
  std::vector<std::string> unanswered;
};

/// One input file, as the report shows it.
struct InputSummary {
  struct Rejected {
    std::int64_t line = 0;
    std::string reason;
    std::string excerpt;
  };

  std::string name;
  std::string format;
  std::int64_t rows = 0;
  std::int64_t steps = 0;
  std::int64_t rejected = 0;
  std::int64_t duplicates = 0;
  std::vector<Rejected> first_rejected;
  /// Each column's name with what it was taken for.
  std::vector<std::pair<std::string, std::string>> columns;
};

/// A short plain-text letter that starts with its Subject line.
struct Digest {
  /// Distinct from the others', and never a path.
  std::string file_name;
  std::string text;
};

/// What every command's result becomes, and all that the renderers see. Texts are clean UTF-8 but
/// otherwise untrusted: each renderer escapes them for its own medium.
struct Document {
  std::string title;
  /// The period and the filters.
  std::string subtitle;
  bool simulated = false;
  /// The answer in a few plain sentences, shown before anything else.
  std::vector<std::string> answer;
  /// Largest first.
  std::vector<Finding> findings;
  std::vector<Section> sections;
  /// Members of the JSON that no fact or table can hold: each one's key, and its value as JSON.
  std::vector<std::pair<std::string, std::string>> json_members;
  std::vector<InputSummary> inputs;
  /// `Notice::input` indexes `inputs`.
  std::vector<Notice> notices;
  /// The sources of published figures.
  std::vector<std::string> credits;
  std::vector<Digest> digests;
  /// A line for each requested threshold that was breached or could not be judged.
  std::vector<std::string> failed_thresholds;
  /// The terminal's last line, if there is room. It may be empty.
  std::string hint =
      "--html FILE gives the whole report; --json and --tables DIR give every figure.";
  /// Heads the notices on the page.
  std::string caveats_title = "What the inputs could not tell";

  TimeZone zone;
  /// Whether times count from an unknown origin, so that they are shown as `day 12`.
  bool relative_clock = false;
  std::string currency;
};

}  // namespace gputally
