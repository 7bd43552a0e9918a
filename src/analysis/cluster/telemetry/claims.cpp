#include "analysis/cluster/telemetry/claims.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/busiest.hpp"
#include "analysis/cluster/telemetry/labels.hpp"
#include "analysis/cluster/telemetry/node_sizes.hpp"
#include "analysis/cluster/telemetry/sampled.hpp"
#include "analysis/cluster/telemetry/shared_time.hpp"
#include "analysis/cluster/telemetry/uneven_jobs.hpp"

namespace gputally {
namespace {

double seconds_within(Period period, std::span<const Period> periods) {
  double seconds = 0;
  for (const Period other : periods)
    seconds += std::max(0.0, common_part(period, other).length_s());
  return seconds;
}

void note_sighting(std::vector<Sighting>& sightings, const Stretch& stretch,
                   const TimeSplit& split) {
  if (split.total_s() == 0) return;
  sightings.push_back({.period = stretch.sampled,
                       .active_gpu_s = split.active_s(),
                       .idle_gpu_s = split.total_s() - split.active_s()});
}

/// A job's tracks on the node in hand are its last.
std::span<Track> tracks_on(Claim& claim, const Device& device) {
  auto first = claim.tracks.end();
  while (first != claim.tracks.begin() && (first - 1)->use.device->node == device.node) --first;
  return {first, claim.tracks.end()};
}

Track* find_track(Claim& claim, const Device& device) {
  for (Track& track : tracks_on(claim, device)) {
    if (track.use.device == &device) return &track;
  }
  return nullptr;
}

/// Where the guess changes, the new GPU continues the track of one that is no longer chosen.
void follow_choice(Claim& claim, std::span<const Candidate> candidates) {
  const auto is_chosen = [&](const Track& track) {
    return std::ranges::any_of(candidates, [&](const Candidate& candidate) {
      return candidate.weight > 0 && candidate.piece.device == track.use.device;
    });
  };
  for (const Candidate& candidate : candidates) {
    const Device& device = *candidate.piece.device;
    if (candidate.weight == 0 || find_track(claim, device) != nullptr) continue;
    const std::span<Track> tracks = tracks_on(claim, device);
    const auto dropped = std::ranges::find_if_not(tracks, is_chosen);
    if (dropped != tracks.end()) dropped->use.device = &device;
  }
}

class Claimer {
 public:
  Claimer(const ClusterContext& context, std::span<const Period> periods)
      : context_(context), periods_(periods), labels_(context.table(), *context.telemetry) {
    if (!context.selection.filter.narrows()) return;
    for (const GpuAttempt& attempt : context.selection.gpu_attempts) {
      selected_.push_back(attempt.job);
    }
  }

  void add_undated(const Device& device) {
    ++claims_.unmatched.undated_gpus;
    for (const Stretch& stretch : device.stretches) {
      if (const Job* job = labels_.at_any_time(stretch)) give(*job, device, stretch, 1);
    }
  }

  void add_node(std::span<const Device* const> devices, std::span<const Hold> holds, double gpus) {
    claims_.nodes.push_back({.name = devices.front()->node});
    claims_.holds.insert(claims_.holds.end(), holds.begin(), holds.end());
    node_holds_ = holds;
    node_is_labelled_ = false;
    unlabelled_ = {};
    std::vector<std::span<const Stretch>> rest;
    for (const Device* device : devices) rest.emplace_back(device->stretches);
    sweep_holds(holds, [&](const HoldStep& step) {
      for (const Hold* hold : step.ended) stop_sharing(*hold);
      for (const Hold* hold : step.begun) start_sharing(*hold);
      const auto is_in = [&](const Stretch& stretch) {
        return (stretch.period.begin_s + stretch.period.end_s) / 2 < step.period.end_s;
      };
      std::vector<Piece> pieces;
      for (std::size_t i = 0; i < devices.size(); ++i) {
        const auto count = std::ranges::find_if_not(rest[i], is_in) - rest[i].begin();
        if (count > 0) pieces.push_back({.device = devices[i], .stretches = rest[i].first(count)});
        rest[i] = rest[i].subspan(count);
      }
      if (!pieces.empty()) share_out(pieces, step.period, gpus);
    });
    if (holds.empty() && !node_is_labelled_ && !context_.table().is_from_labels) {
      claims_.unmatched.nodes.push_back(devices.front()->node);
    }
  }

  Claims finish() && {
    claims_.unmatched.job_ids = labels_.unmatched();
    return std::move(claims_);
  }

 private:
  void start_sharing(const Hold& hold) {
    unlabelled_.enter(hold);
    unselected_sharers_ += is_selected(*hold.job) ? 0 : 1;
  }

  void stop_sharing(const Hold& hold) {
    const double gpu_s = unlabelled_.leave(hold);
    if (gpu_s > 0) claims_.by_job[hold.job].shared_gpu_s += gpu_s;
    unselected_sharers_ -= is_selected(*hold.job) ? 0 : 1;
  }

  [[nodiscard]] bool is_selected(const Job& job) const {
    return !context_.selection.filter.narrows() || std::ranges::binary_search(selected_, &job);
  }

  /// On the node in hand. There are none unless the job ran there in that step.
  [[nodiscard]] std::span<const Hold> holds_of(const Job& job, Period step) const {
    const std::span<const Hold> holds = std::ranges::equal_range(node_holds_, &job, {}, &Hold::job);
    const bool runs = !holds.empty() && common_part(holds.front().period, step).length_s() > 0;
    return holds.first(runs ? holds.size() : 0);
  }

  void share_out(std::span<const Piece> pieces, Period step, double node_gpus) {
    std::vector<const Hold*> labelled;
    std::vector<Piece> rest;
    for (const Piece& piece : pieces) {
      if (!give_by_label(piece, step, labelled)) rest.push_back(piece);
    }
    const double gpus = unlabelled_.gpus();
    const double unseen = std::max(0.0, node_gpus - static_cast<double>(pieces.size()));
    const Job* alone = unlabelled_.only_job();
    std::vector<Candidate> candidates;
    candidates.reserve(rest.size());
    for (const Piece& piece : rest) {
      candidates.push_back({.piece = piece,
                            .was_held = alone != nullptr && find_track(claims_.by_job[alone],
                                                                       *piece.device) != nullptr});
    }
    choose_busiest(candidates, gpus, unseen);

    if (alone == nullptr) {
      give_to_several(candidates);
    } else {
      give_to_one(candidates, *alone, gpus < static_cast<double>(rest.size()) + unseen);
    }
    for (const Candidate& candidate : candidates) {
      for (const Stretch& stretch : candidate.piece.stretches) {
        leave(*candidate.piece.device, stretch, 1 - candidate.weight);
      }
    }
    for (const Hold* hold : labelled) start_sharing(*hold);
  }

  /// False if no label of the piece names an attempt. Those that one does stop sharing, and their
  /// holds go into `labelled`.
  bool give_by_label(const Piece& piece, Period step, std::vector<const Hold*>& labelled) {
    std::vector<const Job*> jobs;
    for (const Stretch& stretch : piece.stretches) jobs.push_back(labels_.at_its_time(stretch));
    const auto first = std::ranges::find_if(jobs, std::identity{});
    if (first == jobs.end()) return false;
    node_is_labelled_ = true;
    // Labels lag behind the scheduler, so a GPU with just one job's is that job's throughout.
    const Job* named = *first;
    const bool is_only =
        std::ranges::all_of(jobs, [&](const Job* job) { return job == nullptr || job == named; }) &&
        !holds_of(*named, step).empty();
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (const Job* job = is_only ? named : jobs[i]) {
        give(*job, *piece.device, piece.stretches[i], 1);
        for (const Hold& hold : holds_of(*job, step)) {
          if (!unlabelled_.contains(hold)) continue;
          stop_sharing(hold);
          labelled.push_back(&hold);
        }
      } else {
        leave(*piece.device, piece.stretches[i], 1);
      }
    }
    return true;
  }

  void give_to_one(std::span<const Candidate> candidates, const Job& job, bool is_guess) {
    if (is_guess) follow_choice(claims_.by_job[&job], candidates);
    for (const Candidate& candidate : candidates) {
      if (candidate.weight == 0) continue;
      claims_.by_job[&job].is_apportioned |= is_guess;
      for (const Stretch& stretch : candidate.piece.stretches) {
        give(job, *candidate.piece.device, stretch, candidate.weight);
      }
    }
  }

  void give_to_several(std::span<const Candidate> candidates) {
    // To count it for only some of the jobs would be to blame those.
    if (unselected_sharers_ > 0) return;
    TimeSplit shared;
    for (const Candidate& candidate : candidates) {
      for (const Stretch& stretch : candidate.piece.stretches) {
        const TimeSplit split =
            plain_split(stretch.usage, share_inside(stretch) * candidate.weight);
        shared.add(split);
        note_sighting(claims_.nodes.back().shared_sightings, stretch, split);
      }
    }
    claims_.nodes.back().shared.add(shared);
    unlabelled_.share(shared.observed_s());
  }

  void give(const Job& job, const Device& device, const Stretch& stretch, double weight) {
    Claim& claim = claims_.by_job[&job];
    Track* track = find_track(claim, device);
    if (track == nullptr) track = &claim.tracks.emplace_back(Track{.use = {.device = &device}});
    const bool is_placed = job.start_s && is_on_clock(device, context_.table());
    const double share =
        is_placed ? share_inside(stretch)
                  : (allocated_gpu_s(job, periods_) / (job.gpus * job.run_s)).value_or(0);
    track->use.usage.append(stretch.usage);
    const TimeSplit split = plain_split(stretch.usage, share * weight);
    track->use.split.add(split);
    track->weight = weight;
    if (!is_placed) return;

    note_sighting(claim.sightings, stretch, split);
    if (track->first == nullptr) {
      track->first = &stretch;
      track->seen.begin_s = stretch.sampled.begin_s;
    }
    track->last = &stretch;
    track->seen.end_s = stretch.sampled.end_s;
  }

  /// For what no attempt in the table held.
  void leave(const Device& device, const Stretch& stretch, double weight) {
    if (weight == 0) return;
    const double share = share_inside(stretch) * weight;
    TimeSplit split = plain_split(stretch.usage, share);
    NodeUse& node = claims_.nodes.back();
    if (!context_.table().is_from_labels) {
      claims_.stray_active_gpu_s += stretch.usage.active_s() * weight;
      node.unheld.add(split);
    } else if (stretch.owner == kNoOwner && context_.telemetry->tells_owners) {
      // A sample without a utilisation still shows that no one held the GPU.
      const double sampled_s = stretch.period.length_s() - unsampled_s(device, stretch);
      split.add(Part::kUnobserved, (sampled_s - stretch.usage.observed_s()) * share);
      node.unheld.add(split);
      note_sighting(node.unheld_sightings, stretch, split);
    } else if (!context_.selection.filter.narrows()) {
      node.shared.add(split);
      note_sighting(node.shared_sightings, stretch, split);
    }
  }

  [[nodiscard]] double share_inside(const Stretch& stretch) const {
    const double length_s = stretch.period.length_s();
    return length_s > 0 ? seconds_within(stretch.period, periods_) / length_s : 0;
  }

  const ClusterContext& context_;
  std::span<const Period> periods_;
  LabelIndex labels_;
  /// In the table's order, and only if the filters narrow.
  std::vector<const Job*> selected_;
  Claims claims_;

  // Of the node in hand.
  std::span<const Hold> node_holds_;
  bool node_is_labelled_ = false;
  SharedTime unlabelled_;
  std::int64_t unselected_sharers_ = 0;
};

}  // namespace

double allocated_gpu_s(const Job& job, std::span<const Period> periods) {
  if (!job.run_s) return 0;
  if (periods.empty()) return *job.gpus * *job.run_s;
  const std::optional<Period> run = run_of(job);
  return run ? *job.gpus * seconds_within(*run, periods) : 0;
}

Claims claim_stretches(const ClusterContext& context, std::span<const Period> periods) {
  const JobTable& table = context.table();
  Claimer claimer(context, periods);
  Symbols nodes;
  std::map<std::string_view, std::vector<const Device*>> gpus_by_node;
  for (const Device& device : context.telemetry->devices) {
    if (is_on_clock(device, table)) {
      nodes.intern(device.node);
      gpus_by_node[device.node].push_back(&device);
    } else if (!device.is_node) {
      claimer.add_undated(device);
    }
  }
  auto holds = table.is_from_labels ? std::vector<std::vector<Hold>>(nodes.size())
                                    : holds_by_node(table, nodes, Holders::kGpuJobs);
  std::vector<std::vector<const Device*>> devices(nodes.size());
  for (const auto& [name, gpus] : gpus_by_node) devices[nodes.find(name)] = gpus;
  move_shares_to_work(holds, devices);
  const std::vector<double> stated_gpus = gpus_by_pools(context.site.pools, nodes);
  for (const auto& [name, gpus] : gpus_by_node) {
    const Symbol node = nodes.find(name);
    claimer.add_node(gpus, holds[node],
                     std::max({stated_gpus[node], static_cast<double>(gpus.size()),
                               most_gpus_held(holds[node])}));
  }
  return std::move(claimer).finish();
}

}  // namespace gputally
