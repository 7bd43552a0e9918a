#include "ingest/samples/sample_loader.hpp"

#include <array>
#include <memory>
#include <optional>

#include "base/prefetch.hpp"
#include "ingest/load_chunks.hpp"

namespace gputally {
namespace {

constexpr std::size_t kRejectedRowsKept = 5;

struct Route {
  std::uint32_t device;
  OwnerId owner;
};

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
  Loader(const SampleReader& reader, const SampleOrigin& origin, bool has_interval,
         DeviceRegistry& registry, Pass& pass)
      : origin_(origin), has_interval_(has_interval), registry_(registry), pass_(pass) {
    for (const SampleReader::File& file : reader.files) {
      reports_.push_back({.format = file.format, .columns = file.columns, .holds_samples = true});
      lines_.push_back(file.lines_before);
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

  [[nodiscard]] std::int64_t lines() const { return lines_.front(); }
  std::vector<InputReport> reports() && { return std::move(reports_); }

 private:
  Route route_of(const SampleBlock& block, Parcel& parcel) {
    const bool is_stamped = block.first_time != SampleBlock::kAbsent;
    std::optional<Route>& route = parcel.routes[block.series][is_stamped ? 1 : 0];
    if (!route) {
      SampleOrigin origin = origin_;
      origin.has_times = is_stamped || has_interval_;
      origin.is_dated &= is_stamped;
      const SeriesLabels labels = parcel.batch.labels(block.series);
      const OwnerId owner = registry_.owner_of(labels);
      route = {.device = registry_.device_for(registry_.device_of(labels, origin), owner),
               .owner = owner};
    }
    return *route;
  }

  void count(const SampleBatch& batch) {
    Telemetry& telemetry = pass_.telemetry();
    for (std::size_t metric = 0; metric < kMetricCount; ++metric)
      telemetry.missing[metric] += batch.missing[metric];
    telemetry.has_local_times |= batch.has_local_times;
    for (std::size_t file = 0; file < reports_.size(); ++file) {
      const SampleCounts& counts = batch.counts[file];
      InputReport& report = reports_[file];
      report.rows += counts.rows;
      report.rejected += counts.rejected;
      for (RejectedRow row : counts.first_rejected) {
        row.line += lines_[file];
        if (report.first_rejected.size() < kRejectedRowsKept) report.first_rejected.push_back(row);
      }
      lines_[file] += counts.lines;
    }
  }

  const SampleOrigin& origin_;
  bool has_interval_;
  DeviceRegistry& registry_;
  Pass& pass_;
  std::vector<InputReport> reports_;
  std::vector<std::int64_t> lines_;
};

}  // namespace

std::vector<InputReport> load_samples(const SampleReader& reader, const SampleOrigin& origin,
                                      const SampleRequest& request, DeviceRegistry& registry,
                                      Pass& pass) {
  Loader loader(reader, origin, static_cast<bool>(request.reading.interval_s), registry, pass);
  const auto make_parcel = [&] {
    auto parcel = std::make_shared<Parcel>();
    parcel->batch.counts.resize(reader.files.size());
    return parcel;
  };
  load_chunks(reader, request.ingest, make_parcel, loader);
  return std::move(loader).reports();
}

}  // namespace gputally
