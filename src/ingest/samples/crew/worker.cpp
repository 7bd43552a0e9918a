// A pass over one share, in a worker.

#include <memory>
#include <utility>

#include "formats/io/decompress.hpp"
#include "formats/io/recode.hpp"
#include "ingest/samples/crew/crew.hpp"
#include "ingest/samples/crew/messages.hpp"

namespace gputally {
namespace crew {
namespace {

struct TooMuchDisorder : std::exception {};

bool sees_same_files(const Part& part) {
  try {
    return fingerprint_of(part.files) == part.fingerprint;
  } catch (const InputError&) {
    return false;
  }
}

SampleReader open_part(const Part& part, const ReadOptions& options) {
  std::vector<SampleSource> sources;
  sources.reserve(part.files.size());
  for (const SampleFile& file : part.files) {
    sources.push_back({.input = recoded(decompressed(open_bytes(file.path, {}))),
                       .path = part.names[sources.size()]});
  }
  const SampleFormat* format = find_sample_format(sources.front(), options);
  if (format == nullptr) throw InputError("it holds no samples", "");
  SampleReader reader = format->open(std::move(sources), options);
  confine_to(part, reader, {});
  return reader;
}

RouteTaken route_taken(const SeriesLabels& labels, const SampleOrigin& origin, Route route) {
  const auto& [node, gpu, uuid, model, job, pod, pod_namespace, is_node, is_shared] = labels;
  using Text = std::string;
  return {.texts = {Text(node), Text(gpu), Text(uuid), Text(model), Text(job), Text(pod),
                    Text(pod_namespace)},
          .is_node = is_node,
          .is_shared = is_shared,
          .origin = origin,
          .route = route};
}

void hand_in(Pass& pass, Sums& sums) {
  for (std::uint32_t number = 0; number < pass.lanes().size(); ++number) {
    Pass::Lane& lane = pass.lanes()[number];
    if (!lane.relay) continue;
    samples::Leg leg = std::move(*lane.relay).finish(lane.region);
    sums.lanes.push_back({.number = number,
                          .device = std::move(lane.device),
                          .leg = std::move(leg),
                          .tenancy = std::move(lane.tenancy),
                          .next_untimed_ms = lane.next_untimed_ms,
                          .untimed_input = lane.untimed_input});
  }
  Telemetry& telemetry = pass.telemetry();
  sums.pooled = {.sketches = std::move(telemetry.sketches),
                 .missing = telemetry.missing,
                 .slots = std::move(telemetry.slots),
                 .counter_resets = telemetry.counter_resets,
                 .has_local_times = telemetry.has_local_times};
  pass.sorter().drain([&](const LooseReading& reading) { sums.loose.push_back(reading); });
  sums.has_left_out_rows = pass.has_left_out_rows();
}

Sums read_share(const Brief& brief, const Task& task, const samples::JobEdges& jobs,
                DeviceRegistry& registry) {
  const Brief::Rules& given = brief.rules;
  const SampleRules rules{
      .thresholds = given.thresholds,
      .calendar = {.zone = brief.reading.zone.value_or(TimeZone{}), .cut = given.cut},
      .since_ms = given.since_ms,
      .until_ms = given.until_ms,
      .interval_ms = given.interval_ms,
      .run_length = given.run_length,
      .doubts_indices = given.doubts_indices};
  Telemetry waste;
  Pass pass(registry, jobs, rules, brief.tangles);
  Sums sums;
  registry.watcher = [&](const SeriesLabels& labels, const SampleOrigin& origin, Route route) {
    sums.routes.push_back(route_taken(labels, origin, route));
    Pass::Lane& lane = pass.lane_of(route.device);
    if (lane.relay) return;
    const auto cue = task.cues.find(route.device);
    lane.relay = std::make_unique<samples::Relay>(
        lane.track, cue == task.cues.end() ? std::nullopt : std::optional(cue->second), waste);
  };
  const Site no_site;
  const SampleRequest request{.reading = brief.reading, .site = no_site};
  for (const Part& part : task.share) {
    if (!sees_same_files(part)) return {.setback = Setback::kOtherFile};
    const auto open = [&] {
      SampleReader reader = open_part(part, brief.reading);
      // The last call, which finds the end, comes after the last chunk was taken in.
      reader.read_chunk = [&pass, read = std::move(reader.read_chunk)](std::size_t bytes,
                                                                       Chunk& chunk) {
        if (pass.sorter().has_spilled()) throw TooMuchDisorder();
        return read(bytes, chunk);
      };
      return reader;
    };
    registry.close_inputs_before(part.origin.input);
    sums.files.push_back(load_samples(
        part.names, open, part.origin,
        {.request = request, .clock = given.clock, .registry = registry, .pass = pass}));
  }
  hand_in(pass, sums);
  return sums;
}

}  // namespace
}  // namespace crew

std::string sum_up_share(std::string_view brief_message, std::string_view task_message) {
  wire::Reader brief_reader("brief", brief_message);
  crew::Brief brief;
  wire::carry(brief_reader, brief);
  samples::JobEdges jobs(std::move(brief.jobs));
  DeviceRegistry registry(jobs);
  wire::carry(brief_reader, registry);
  wire::Reader task_reader("task", task_message);
  crew::Task task;
  wire::carry(task_reader, task);

  crew::Sums sums;
  try {
    sums = crew::read_share(brief, task, jobs, registry);
  } catch (const BadCut&) {
    sums.setback = crew::Setback::kDisorder;
  } catch (const crew::TooMuchDisorder&) {
    sums.setback = crew::Setback::kDisorder;
  } catch (const Error&) {
    // Only where the lines above are counted can it be told where the fault is.
    sums.setback = crew::Setback::kFault;
  }
  sums.answers = {wire::checksum_of(brief_message), wire::checksum_of(task_message)};
  wire::Writer writer("sums");
  wire::carry(writer, sums);
  return std::move(writer).seal();
}

}  // namespace gputally
