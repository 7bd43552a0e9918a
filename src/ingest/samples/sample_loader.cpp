#include "ingest/samples/sample_loader.hpp"

#include <array>
#include <memory>
#include <optional>

#include "base/prefetch.hpp"
#include "ingest/load_chunks.hpp"

namespace gputally {
namespace {

/// One chunk on its way from text to the tracks.
struct Parcel {
  Chunk chunk;
  SampleBatch batch;
  /// For each of the batch's series, without times and with.
  std::vector<std::array<std::optional<Route>, 2>> routes;
};

/// A wide table's batch is too large to be in a near cache still.
[[gnu::always_inline]] inline void prefetch_values(const SampleBlock& block,
                                                   const SampleBatch& batch) {
  for (std::size_t k = 0; k < batch.metric_list(block.metric_list).size(); ++k)
    prefetch(&batch.values[block.first_value + (k * block.metric_stride)], block.rows);
}

class Loader {
 public:
  Loader(const SampleReader& reader, const std::vector<std::string>& names,
         const SampleOrigin& origin, const Loading& loading)
      : origin_(origin),
        has_interval_(static_cast<bool>(loading.request.reading.interval_s)),
        registry_(loading.registry),
        pass_(loading.pass) {
    for (const SampleReader::File& file : reader.files) {
      files_.push_back({.report = {.path = names[files_.size()],
                                   .format = file.format,
                                   .columns = file.columns,
                                   .holds_samples = true},
                        .notices = file.notices,
                        .lines = file.lines_before});
    }
  }

  void commit(Parcel& parcel) {
    const SampleBatch& batch = parcel.batch;
    parcel.routes.resize(batch.series_count());
    for (const SampleBlock& block : batch.blocks) {
      const auto at = [](const auto& all, std::uint32_t first) {
        return first == SampleBlock::kAbsent ? nullptr : all.data() + first;
      };
      if (block.skips_empty_rows && &block != &batch.blocks.back())
        prefetch_values(*std::next(&block), batch);
      const Route route = route_of(block, parcel);
      pass_.add(route.device, {.metrics = batch.metric_list(block.metric_list),
                               .count = block.rows,
                               .times_ms = at(batch.times_ms, block.first_time),
                               .values = at(batch.values, block.first_value),
                               .row_stride = block.row_stride,
                               .metric_stride = block.metric_stride,
                               .counter_mj = at(batch.energy_mj, block.first_energy),
                               .skips_empty_rows = block.skips_empty_rows,
                               .owner = route.owner,
                               .input = origin_.input});
    }
    count(batch);
  }

  [[nodiscard]] std::int64_t lines() const { return files_.front().lines; }
  std::vector<LoadedFile> files() && { return std::move(files_); }

 private:
  Route route_of(const SampleBlock& block, Parcel& parcel) {
    const bool is_stamped = block.first_time != SampleBlock::kAbsent;
    std::optional<Route>& route = parcel.routes[block.series][is_stamped ? 1 : 0];
    if (!route) {
      SampleOrigin origin = origin_;
      origin.has_times = is_stamped || has_interval_;
      origin.is_dated &= is_stamped;
      route = registry_.route_of(parcel.batch.labels(block.series), origin);
    }
    return *route;
  }

  void count(const SampleBatch& batch) {
    Telemetry& telemetry = pass_.telemetry();
    for (std::size_t metric = 0; metric < kMetricCount; ++metric)
      telemetry.missing[metric] += batch.missing[metric];
    telemetry.has_local_times |= batch.has_local_times;
    for (std::size_t file = 0; file < files_.size(); ++file) files_[file].add(batch.counts[file]);
  }

  const SampleOrigin& origin_;
  bool has_interval_;
  DeviceRegistry& registry_;
  Pass& pass_;
  std::vector<LoadedFile> files_;
};

}  // namespace

void LoadedFile::add(const SampleCounts& counts) {
  report.rows += counts.rows;
  report.rejected += counts.rejected;
  for (RejectedRow row : counts.first_rejected) {
    row.line += lines;
    if (report.first_rejected.size() < SampleCounts::kRejectedRowsKept)
      report.first_rejected.push_back(row);
  }
  lines += counts.lines;
}

std::vector<LoadedFile> load_samples(const std::vector<std::string>& names,
                                     const std::function<SampleReader()>& open, SampleOrigin origin,
                                     const Loading& loading) {
  try {
    const SampleReader reader = open();
    origin.is_dated = reader.clock == loading.clock;
    Loader loader(reader, names, origin, loading);
    const auto make_parcel = [&] {
      auto parcel = std::make_shared<Parcel>();
      parcel->batch.counts.resize(reader.files.size());
      return parcel;
    };
    load_chunks(reader, loading.request.ingest, make_parcel, loader);
    return std::move(loader).files();
  } catch (const InputError& error) {
    throw error.in_file(names.size() == 1 ? names.front() : names.front() + " or a file beside it");
  }
}

}  // namespace gputally
