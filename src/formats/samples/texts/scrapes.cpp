#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/samples/texts/line_source.hpp"
#include "formats/samples/texts/reading_pool.hpp"
#include "formats/samples/texts/scrape_cutter.hpp"
#include "formats/samples/texts/scrape_line.hpp"
#include "formats/samples/texts/texts.hpp"

namespace gputally {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{64} << 10;

/// The names in `head` that the catalogue knows, if they are of series with labels.
std::set<std::string> known_names(std::string_view head) {
  std::set<std::string> names;
  if (!contains(head, "=\"")) return names;
  ExporterLabels labels;
  std::string storage;
  while (!head.empty()) {
    const auto line = parse_scrape_line(bare_line(take_until(head, '\n'), storage), labels);
    if (line && line->series.ends_with('}') && find_quantity(line->name)) names.emplace(line->name);
  }
  return names;
}

/// Whether a date comes before every scrape at the top. A lone one is only a title.
bool has_date_lines(Input& input, ScrapeHabits habits, const TimeZone& zone) {
  habits.has_date_lines = true;
  Chunk chunk;
  ScrapeCutter(input_of(input.peek_lines(limits::kMiB)), habits, zone)
      .read_chunk(limits::kMiB, chunk);
  TimeReader times({.zone = zone});
  int dated = 0;
  for (const Chunk::Record& record : chunk.records) {
    std::string_view scrape = chunk.text_of(record);
    if (!contains(scrape, "\"}")) continue;
    if (!read_date_line(take_until(scrape, '\n'), times).s) return false;
    ++dated;
  }
  return dated >= 2;
}

/// Prometheus's text format counts milliseconds, and OpenMetrics seconds.
std::optional<std::int64_t> time_ms_of(std::string_view text) {
  const Maybe<> number = plain_number(text);
  if (!(number >= 0 && number < 1e13)) return std::nullopt;
  return std::llround(*number >= 1e9 && *number < 1e10 ? *number * 1000 : *number);
}

class ScrapeParser {
 public:
  ScrapeParser(ScrapeHabits habits, const TimeZone& zone)
      : habits_(habits), times_({.zone = zone}) {}

  void parse(const Chunk& chunk, SampleBatch& batch) {
    for (const Chunk::Record& scrape : chunk.records) {
      begin_scrape(chunk.text_of(scrape), batch);
      std::int64_t number = scrape.line;
      for (std::string_view rest = chunk.text_of(scrape); !rest.empty(); ++number) {
        const bool is_unended = !contains(rest, "\n");
        add({.text = take_until(rest, '\n'), .number = number, .is_unended = is_unended}, batch);
      }
      pool_.flush(batch);
    }
  }

 private:
  void begin_scrape(std::string_view scrape, SampleBatch& batch) {
    const Moment date =
        habits_.has_date_lines ? read_date_line(take_until(scrape, '\n'), times_) : Moment{};
    batch.has_local_times |= date.is_local;
    scrape_ms_ = date.s ? std::llround(*date.s * 1000) : ReadingPool::kNoTime;
    time_digits_ = 0;
  }

  void add(const LineSource::Line& line, SampleBatch& batch) {
    const auto parsed = parse_scrape_line(line.text, labels_);
    // What is left are comments, titles, prompts and curl's chatter.
    const bool is_broken = !parsed && !line.text.starts_with('#') &&
                           (line.text.starts_with("DCGM_") || contains(line.text, "\",") ||
                            contains(line.text, "\"}"));
    if (!parsed && !is_broken) return;
    SampleCounts& counts = batch.counts.front();
    ++counts.rows;
    if (is_broken || (line.is_unended && parsed->time.size() < time_digits_)) {
      counts.reject(line.number, "the line is cut short or garbled", line.text);
      return;
    }
    time_digits_ = std::min<std::size_t>(parsed->time.size(), 13);
    const auto quantity = find_quantity(parsed->name);
    if (!quantity) return;
    const auto time_ms = parsed->time.empty() ? scrape_ms_ : time_ms_of(parsed->time);
    if (!time_ms)
      counts.reject(line.number, "the time is impossible", line.text);
    else if (!pool_.begin_series(labels_, *quantity, batch))
      counts.reject(line.number, "the labels name no GPU", line.text);
    else
      pool_.add(*time_ms, quantity->read(parsed->value));
  }

  ScrapeHabits habits_;
  TimeReader times_;
  ExporterLabels labels_;
  ReadingPool pool_;
  std::int64_t scrape_ms_ = ReadingPool::kNoTime;
  std::size_t time_digits_ = 0;
};

bool recognise(SampleSource& source, const ReadOptions& /*options*/) {
  return !known_names(source.input.peek_lines(kHeadBytes)).empty();
}

SampleReader open(std::vector<SampleSource> sources, const ReadOptions& options) {
  Input& input = sources.front().input;
  const auto names = known_names(input.peek_lines(kHeadBytes));
  const bool is_own = !names.empty() && names.begin()->starts_with("gputally_");
  SampleReader::File file{.format = is_own ? "gputally-scrape" : "dcgm-exporter"};
  for (const std::string& name : names) {
    if (const auto quantity = find_quantity(name))
      file.columns.push_back({.column = name, .meaning = std::string(quantity->key())});
  }
  const TimeZone zone = options.zone.value_or(TimeZone());
  ScrapeHabits habits{.has_one_metric = names.size() == 1};
  habits.has_date_lines = has_date_lines(input, habits, zone);
  const auto cutter = std::make_shared<ScrapeCutter>(std::move(input), habits, zone);
  return {.files = {std::move(file)},
          .read_chunk = std::bind_front(&ScrapeCutter::read_chunk, cutter),
          .make_parser = [habits, zone]() -> ParseSamples {
            return std::bind_front(&ScrapeParser::parse,
                                   std::make_shared<ScrapeParser>(habits, zone));
          }};
}

}  // namespace

const SampleFormat kExporterScrapes{.recognise = recognise, .open = open};

}  // namespace gputally
