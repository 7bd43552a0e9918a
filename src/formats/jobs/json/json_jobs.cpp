#include "formats/jobs/json/json_jobs.hpp"

#include <array>
#include <memory>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/jobs/own_states.hpp"
#include "formats/json/records.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {
namespace {

const std::array kFormats{&kSonarJson, &kSlurmJson, &kPhillyJson};

struct Worker {
  JsonParser parser;
  JsonScratch scratch;
};

ParseJobs parser_for(const JsonFormat& format, const ReadOptions& options) {
  const TimeConventions conventions{.zone = options.zone.value_or(TimeZone{}),
                                    .date_order = options.date_order};
  const auto worker = std::make_shared<Worker>(
      JsonParser(), JsonScratch{.options = &options, .times = TimeReader(conventions)});
  return [&format, worker](const Chunk& chunk, JobBatch& batch) {
    worker->scratch.batch = &batch;
    for (const Chunk::Record& record : chunk.records) {
      batch.line = record.line;
      batch.record = chunk.text_of(record);
      const auto value = worker->parser.parse(batch.record);
      if (value && value->is_object()) {
        format.read(*value, worker->scratch);
      } else {
        batch.reject("it is not valid JSON, or it is cut short");
      }
    }
  };
}

}  // namespace

std::optional<Moment> JsonScratch::time(JsonValue value) {
  const std::string cell = value.as_cell();
  const auto parsed = times.read(cell);
  if (parsed.status == CellStatus::kAmbiguous) refuse_ambiguous(cell, batch->line);
  return parsed.status == CellStatus::kBad ? std::nullopt : std::optional(parsed.value);
}

Moment JsonScratch::optional_time(JsonValue value) {
  const auto moment = time(value);
  if (!moment) batch->note(Oddity::kImplausibleCell, value.as_cell());
  return moment.value_or(Moment{});
}

State JsonScratch::state(std::string_view word) const {
  if (const auto own = own_state(word, *options)) return *own;
  const auto known = parse_state(word);
  if (!known && !word.empty()) batch->note(Oddity::kUnknownState, word);
  return known.value_or(State::kUnknown);
}

std::optional<JobReader> open_json_jobs(Input& input, const ReadOptions& options) {
  const std::string_view head = input.peek(limits::kMiB);
  if (contains(head, "\"job_state\"") && contains(head, "\"batch_flag\"")) {
    throw WrongKindOfInput(
        "this is the JSON of squeue or scontrol, which shows the present queue and no history",
        export_remedy());
  }
  for (const JsonFormat* format : kFormats) {
    if (!format->recognise(head)) continue;
    const auto records = std::make_shared<JsonRecords>(std::move(input), "jobs");
    return JobReader{
        .format = std::string(format->name),
        .counts_by_tres = format->counts_by_tres,
        .read_chunk = [records](std::size_t bytes,
                                Chunk& chunk) { return records->read_chunk(bytes, chunk); },
        .make_parser = [format, &options] { return parser_for(*format, options); }};
  }
  return std::nullopt;
}

}  // namespace gputally
