#include "formats/recording/recording_reader.hpp"

#include <any>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/recording/recording.hpp"
#include "formats/samples/texts/line_source.hpp"
#include "model/fresh_start.hpp"
#include "model/stored_samples.hpp"

namespace gputally {
namespace {

using recording::kMetrics;
using recording::Source;

constexpr std::size_t kHeadBytes = std::size_t{256} << 10;
constexpr const char* kGarbled = "the row is cut short or garbled";

struct RowSource {
  /// Null if the row's device was not described.
  std::shared_ptr<const Source> source;
  bool is_first_row = false;
};
/// One for each of a chunk's records.
using RowSources = std::vector<RowSource>;

/// A part of a GPU is a device of its own, whose energy adds to that of the other parts.
Source as_reported(Source source) {
  if (source.slice.empty()) return source;
  source.uuid += '/' + source.slice;
  source.index += '/' + source.slice;
  source.model += fmt::format(" (share {})", source.share);
  return source;
}

class Cutter {
 public:
  explicit Cutter(Input input) : lines_(std::move(input)) {}

  bool read_chunk(std::size_t bytes, Chunk& chunk) {
    chunk.clear();
    RowSources sources;
    for (auto line = lines_.peek(); line && chunk.text().size() < bytes; line = lines_.peek()) {
      if (is_row(*line)) {
        const auto source = sources_.find(recording::tag_of_row(line->text));
        sources.push_back(source == sources_.end() ? RowSource{} : source->second);
        if (source != sources_.end()) source->second.is_first_row = false;
        chunk.add_record(line->text, line->number);
      }
      lines_.advance();
    }
    chunk.context = std::move(sources);
    return !chunk.records.empty();
  }

 private:
  /// Takes note of what any other line says.
  bool is_row(const LineSource::Line& line) {
    if (line.text.starts_with(recording::kMark)) recording::check_version(line.text, line.number);
    if (line.text.starts_with(recording::kDeviceMark)) {
      if (sources_.size() == limits::kDevices) {
        throw InputError(fmt::format("it describes over {}", counted(limits::kDevices, "device")),
                         "Give the recordings as separate files.", line.number);
      }
      if (const auto source = recording::parse_source(line.text))
        sources_[source->tag] = {.source = std::make_shared<Source>(as_reported(*source)),
                                 .is_first_row = true};
    }
    return !line.text.empty() && !line.text.starts_with('#') && !line.text.starts_with("unix_s,");
  }

  LineSource lines_;
  std::map<std::string, RowSource, std::less<>> sources_;
};

void parse(const Chunk& chunk, SampleBatch& batch) {
  const auto& sources = std::any_cast<const RowSources&>(chunk.context);
  const std::uint32_t metric_list = batch.metric_list_of(kMetrics);
  SampleCounts& counts = batch.counts.front();
  for (std::size_t at = 0; at < chunk.records.size(); ++at) {
    const std::string_view text = chunk.text_of(chunk.records[at]);
    const auto row = recording::parse_row(text);
    const Source* source = sources[at].source.get();
    ++counts.rows;
    if (!row || source == nullptr) {
      counts.reject(chunk.records[at].line, row ? "no line describes its device" : kGarbled, text);
      continue;
    }
    if (source->kind != "gpu") continue;
    std::array<Fixed, kMetrics.size()> readings{};
    for (std::size_t column = 0; column < kMetrics.size(); ++column)
      readings[column] = info_of(kMetrics[column]).fixed(row->values[column].value_or(-1));
    const SeriesLabels labels{.node = source->node,
                              .gpu = source->index,
                              .uuid = source->uuid,
                              .model = source->model,
                              .job = source->job};
    batch.add_row(batch.series_of(labels), metric_list, std::llround(row->unix_s * 1000), readings,
                  sources[at].is_first_row ? std::optional(kFreshStart) : std::nullopt);
  }
}

SampleReader::File describe(std::string_view head) {
  SampleReader::File file{.format = "gputally-recording"};
  if (contains(head, " basis=modelled ")) {
    file.notices.push_back(
        {.id = std::string(kSimulatedDevicesNotice),
         .level = Notice::Level::kWarning,
         .text = "Simulated GPUs were recorded, whose figures have nothing to do with any job."});
  }
  if (contains(head, " basis=apportioned ")) {
    file.notices.push_back(
        {.id = std::string(kRecordedSlicesNotice),
         .level = Notice::Level::kWarning,
         .text = "Parts of GPUs, such as MIG slices, were recorded. Their power and energy are "
                 "apportioned from the whole card's, and each part counts as a GPU in the hours."});
  }
  return file;
}

bool recognise(SampleSource& source, const ReadOptions& /*options*/) {
  return source.input.peek(recording::kMark.size()) == recording::kMark;
}

SampleReader open(std::vector<SampleSource> sources, const ReadOptions& /*options*/) {
  Input& input = sources.front().input;
  SampleReader::File file = describe(input.peek_lines(kHeadBytes));
  return {.files = {std::move(file)},
          .read_chunk =
              std::bind_front(&Cutter::read_chunk, std::make_shared<Cutter>(std::move(input))),
          .make_parser = []() -> ParseSamples { return parse; }};
}

}  // namespace

const SampleFormat kRecordings{.recognise = recognise, .open = open};

}  // namespace gputally
