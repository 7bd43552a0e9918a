#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/json/records.hpp"
#include "formats/samples/texts/reply_parser.hpp"
#include "formats/samples/texts/texts.hpp"

namespace gputally {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{64} << 10;
constexpr const char* kQueryRemedy =
    "Save the reply to a query for one of dcgm-exporter's metrics as it is, such as "
    "DCGM_FI_DEV_GPU_UTIL[1d], or pull the samples with --prometheus URL.";

// These look at the head of a reply without parsing it, since one series may be longer.

/// What follows the first `"key":`; empty if there is none.
std::string_view after_key(std::string_view head, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\"", key);
  const std::size_t at = head.find(quoted);
  const std::string_view rest =
      at == std::string_view::npos ? "" : trim(head.substr(at + quoted.size()));
  return rest.starts_with(':') ? trim(rest.substr(1)) : "";
}

bool has_key(std::string_view head, std::string_view key) { return !after_key(head, key).empty(); }

std::string_view first_string(std::string_view head, std::string_view key) {
  std::string_view rest = after_key(head, key);
  return take_until(rest, '"').empty() ? take_until(rest, '"') : "";
}

bool has_series(std::string_view head) {
  return after_key(head, "metric").starts_with('{') &&
         (after_key(head, "value").starts_with('[') || after_key(head, "values").starts_with('['));
}

/// Only DCGM's full names count, since a short one such as `sm_active` leaves the unit open.
std::optional<Quantity> quantity_in_name(std::string_view path) {
  const std::string name = folded(path.substr(path.rfind('/') + 1));
  for (const std::string_view known : exporter_metric_names()) {
    if (contains(name, folded(known))) return find_quantity(known);
  }
  return std::nullopt;
}

bool is_of_slice(std::string_view record) { return contains(record, "GPU_I_ID\""); }

/// Streams a reply's series, except that those of MIG slices, which lie far apart and must be
/// added up, are held back for one last chunk.
class ReplyCutter {
 public:
  explicit ReplyCutter(Input input) : records_(reply_records(std::move(input))) {}

  bool read_chunk(std::size_t bytes, Chunk& chunk) {
    chunk.clear();
    while (chunk.records.empty() && records_.read_chunk(bytes, read_)) {
      for (const Chunk::Record& record : read_.records) {
        const std::string_view text = read_.text_of(record);
        (is_of_slice(text) ? slices_ : chunk).add_record(text, record.line);
      }
    }
    if (chunk.records.empty()) std::swap(chunk, slices_);
    return !chunk.records.empty();
  }

 private:
  JsonRecords records_;
  Chunk read_;
  Chunk slices_;
};

void parse_replies(ReplyParser& parser, const Chunk& chunk, SampleBatch& batch) {
  for (const Chunk::Record& record : chunk.records) {
    parser.add(chunk.text_of(record), record.line, batch);
    if (!is_of_slice(chunk.text_of(record))) parser.flush(batch);
  }
  parser.flush(batch);
}

void explain_reply_without_series(std::string_view head) {
  if (has_key(head, "resultType") && has_key(head, "result"))
    throw WrongKindOfInput("this reply from Prometheus holds no series", kQueryRemedy);
  if (has_key(head, "errorType") && first_string(head, "status") == "error") {
    JsonParser parser;
    const auto reply = parser.parse(head.substr(find_json(head).value_or(0)));
    const std::string_view error = reply ? (*reply)["error"].text() : first_string(head, "error");
    throw WrongKindOfInput(
        fmt::format("the file holds only an error from Prometheus: {}", excerpt(error, 200)),
        kQueryRemedy);
  }
}

bool recognise(SampleSource& source, const ReadOptions& /*options*/) {
  const std::string_view head = source.input.peek(kHeadBytes);
  if (!find_json(head)) return false;
  if (!has_series(head)) {
    explain_reply_without_series(head);
    return false;
  }
  const std::string_view name = first_string(head, "__name__");
  if (name.empty() && !quantity_in_name(source.path)) {
    throw WrongKindOfInput(
        "this reply from Prometheus names no metric, as happens when the query has a function",
        "If the values are still in the metric's unit, put its name in the file's, as in "
        "DCGM_FI_DEV_GPU_UTIL.json.");
  }
  if (!name.empty() && !find_quantity(name) && !contains(head, "DCGM_FI_")) {
    throw WrongKindOfInput(
        fmt::format("this reply from Prometheus is of {}, which gputally does not know",
                    excerpt(name)),
        kQueryRemedy);
  }
  return true;
}

SampleReader open(std::vector<SampleSource> sources, const ReadOptions& /*options*/) {
  SampleSource& source = sources.front();
  SampleReader::File file{.format = "prometheus"};
  if (has_key(source.input.peek(kHeadBytes), "value")) {
    file.notices.push_back(
        {.id = "instant-replies",
         .text = "A reply to an instant query is stamped with the time of the query, so metrics "
                 "asked for one after another count as separate samples.",
         .remedy = "Give every query the same time=, or pull raw samples with --prometheus URL."});
  }
  const auto cutter = std::make_shared<ReplyCutter>(std::move(source.input));
  return {.files = {std::move(file)},
          .read_chunk = std::bind_front(&ReplyCutter::read_chunk, cutter),
          .make_parser = [unnamed = quantity_in_name(source.path)]() -> ParseSamples {
            return [parser = std::make_shared<ReplyParser>(unnamed)](const Chunk& chunk,
                                                                     SampleBatch& batch) {
              parse_replies(*parser, chunk, batch);
            };
          }};
}

}  // namespace

const SampleFormat kPrometheusReplies{.recognise = recognise, .open = open};

}  // namespace gputally
