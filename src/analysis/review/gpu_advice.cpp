#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "analysis/review/grounds.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "model/gpu_cards.hpp"
#include "model/gpu_models.hpp"
#include "model/mig_profiles.hpp"

namespace gputally::review {
namespace {

using actions::LightLoad;

constexpr const char* kRecordingCommand = "gputally run --record ~/recordings -- PROGRAM";
/// A driver reports a little less memory than the data sheet.
constexpr double kHalfOrSo = 0.53;
constexpr double kFullMemoryShare = 0.95;

/// Whether it can stand in a line as it is. A driver's name, with its spaces, is not Slurm's.
bool is_gres_type(std::string_view model) {
  return !model.empty() && std::ranges::all_of(model, [](char c) {
    return is_alphanumeric(c) || c == '_' || c == '.' || c == '-';
  });
}

/// Accounting has it in lower case, which sbatch may refuse.
std::string model_asked_for(const Grounds& grounds) {
  const std::string_view model = grounds.table.symbols[grounds.asked.job->gpu_models];
  for (const Offer& offer : grounds.room.offers) {
    if (equals_ignoring_case(offer.model, model)) return offer.model;
  }
  return std::string(model);
}

/// The same maker's, and with bfloat16 if this one has it.
bool runs_the_same_code(const GpuCard& own, const GpuCard& other) {
  using enum GpuGeneration;
  if (own.chip.generation >= kCdna1) return other.chip.generation >= own.chip.generation;
  return other.chip.generation < kCdna1 &&
         other.chip.generation >= std::min(own.chip.generation, kAmpere);
}

/// The memory of `model`, if that is a card or a slice on which the load would run.
Maybe<> usable_gib_for(std::string_view model, const LightLoad& load, double gpus) {
  if (!is_gres_type(model) || load.spec == nullptr) return {};
  const GpuCard* own = find_gpu_card(load.spec->name);
  if (const GpuCard* card = find_gpu_card(model); card != nullptr && own != nullptr)
    return runs_the_same_code(*own, *card) ? card->chip.usable_gib : Maybe<>{};
  // One process can use only one slice.
  if (!is_mig_slice(model) || gpus > 1 || !load.spec->has_mig) return {};
  Maybe<> gib;
  for (const MigProfile& profile : mig_profiles()) {
    if (!lower(model).ends_with(profile.name())) continue;
    if (load.active_util_pct.value_or(load.util_pct) > 100.0 * profile.parts / profile.card_parts())
      return {};
    gib = least(gib, profile.usable_gib);
  }
  return gib;
}

/// The heaviest of the runs that were seen, if all of them were light, and surely their own.
std::optional<LightLoad> load_of_all(const Grounds& grounds) {
  const auto is_unsure = [](const Run& run) {
    return !run.seen.light_load || run.seen.basis == Basis::kApportioned;
  };
  if (Grounds::first(grounds.deciding, is_unsure) != nullptr) return std::nullopt;
  LightLoad most = *grounds.deciding.front()->seen.light_load;
  for (const Run* run : grounds.all) {
    if (run->gpus_at_work == 0) continue;
    if (!run->seen.light_load) return std::nullopt;
    const LightLoad& load = *run->seen.light_load;
    most.util_pct = std::max(most.util_pct, load.util_pct);
    most.active_util_pct = greatest(most.active_util_pct, load.active_util_pct);
    for (const GpuSeen& gpu : run->seen.gpus) {
      most.peak_memory_gib = *greatest(most.peak_memory_gib, gpu.peak_memory_mib / 1024.0);
    }
  }
  return most;
}

/// Smaller GPUs often sit in smaller nodes, for which sbatch would refuse the rest of the request.
bool is_too_small(const Offer& offer, const Run& asked, double gpus) {
  const double nodes = asked.nodes();
  return offer.nodes < nodes || offer.gpus < gpus / nodes ||
         offer.cpus < asked.job->cpus.widened() / nodes || offer.memory_mib < asked.memory_mib();
}

void try_smaller_model(Advice& advice, Grounds& grounds, std::string& model) {
  const std::optional<LightLoad> load = load_of_all(grounds);
  if (!load) return;
  Maybe<> least_gib;
  const Offer* smallest = nullptr;
  for (const Offer& offer : grounds.room.offers) {
    if (is_too_small(offer, grounds.asked, *advice.advised)) continue;
    const Maybe<> gib = usable_gib_for(offer.model, *load, *advice.advised);
    if (!(gib <= load->memory_gib * kHalfOrSo) || !load->fits(*gib) || least_gib <= gib) continue;
    least_gib = gib;
    smallest = &offer;
  }
  // So light a load leaves room for a GPU that is several times as slow.
  if (smallest == nullptr || !grounds.try_slowing(1)) return;
  model = smallest->model;
  grounds.room.node_cpus = smallest->cpus;
  grounds.room.node_memory_mib = smallest->memory_mib;
  advice.verdict = Verdict::kLower;
  advice.reason +=
      fmt::format(" It needed {} GiB at {} utilisation, which fits this model{}.",
                  readable_number(load->peak_memory_gib), readable_share(load->util_pct / 100),
                  grounds.room.is_of_partition ? "" : ", though perhaps in another partition");
}

/// Whether each of its GPUs is known to have worked, or known not to have.
bool tells_each_gpu(const Run& run) {
  const std::vector<GpuSeen>& gpus = run.seen.gpus;
  return run.seen.is_watched() && static_cast<double>(gpus.size()) >= run.job->gpus &&
         std::ranges::all_of(gpus,
                             [](const GpuSeen& gpu) { return gpu.has_worked || gpu.is_unused; });
}

void explain_unseen(Advice& advice, const Grounds& grounds, const Run& run) {
  if (!run.job->started) {
    advice.reason = grounds.name(run) + " has not run.";
    return;
  }
  if (run.seen.is_watched() && is_unfinished(run.job->state)) {
    advice.reason = grounds.name(run) + " has not ended.";
    return;
  }
  advice.command = kRecordingCommand;
  if (run.seen.is_watched()) {
    advice.reason = "What was seen does not tell of each GPU whether it worked.";
  } else if (run.is_among_others) {
    advice.reason = "Nothing tells its GPUs from those of other jobs on the node.";
  } else {
    advice.reason =
        grounds.name(run) + (run.seen.split.observed_s() > 0 ? " was observed only in part."
                                                             : " has no record of its GPUs' use.");
  }
}

/// How many it takes on a node to reach the last that worked, as a program does with `cuda:2`.
Maybe<> gpus_up_to_last_at_work(const Run& run) {
  // Then the GPUs that are shown need not be the ones that it had.
  if (run.seen.basis == Basis::kApportioned) return {};
  std::map<std::string_view, std::map<std::int64_t, bool>> has_worked_by_node;
  for (const GpuSeen& gpu : run.seen.gpus) {
    if (const auto index = parse_digits(gpu.index))
      has_worked_by_node[gpu.node][*index] = gpu.has_worked;
  }
  Maybe<> most;
  for (const auto& [node, gpus] : has_worked_by_node) {
    double place = 0;
    for (const auto& [index, has_worked] : gpus) {
      ++place;
      if (has_worked) most = greatest(most, place);
    }
  }
  return most;
}

void judge_count(Advice& advice, const Grounds& grounds) {
  const double nodes = grounds.asked.nodes();
  const double asked = *advice.asked;
  const Maybe<> unused = Grounds::most(grounds.deciding, [](const Run& run) -> Maybe<> {
    return static_cast<double>(std::ranges::count_if(run.seen.gpus, &GpuSeen::is_unused));
  });
  const auto at_work = [](const Run& run) -> Maybe<> { return run.gpus_at_work; };
  const double needed = std::max(1.0, *Grounds::most(grounds.all, at_work)) * nodes;
  const std::string never = fmt::format("{:g} of {:g} GPUs never worked", *unused, asked);
  advice.verdict = Verdict::kKeep;
  if (unused == 0.0) {
    advice.reason = asked > 1 ? "Every GPU worked." : "The GPU worked.";
  } else if (Grounds::most(grounds.deciding, at_work) == 0.0 || unused >= asked) {
    advice.verdict = Verdict::kCannotTell;
    advice.reason =
        "No GPU worked in a whole run. See that the program finds one, or ask for none.";
  } else if (!grounds.doubt.empty()) {
    advice.verdict = Verdict::kCannotTell;
    advice.reason = fmt::format("{}, but {}.", never, grounds.doubt);
  } else if (needed < asked &&
             Grounds::most(grounds.deciding, gpus_up_to_last_at_work) > needed / nodes) {
    advice.verdict = Verdict::kCannotTell;
    advice.reason = fmt::format(
        "{}, but the program may pick its GPUs by number. Have it take the first, and ask for "
        "{:g}.",
        never, needed);
  } else if (needed < asked) {
    advice.verdict = Verdict::kLower;
    advice.advised = needed;
    advice.reason = fmt::format(
        "No run was seen to use more than {:g} of {:g} GPUs{}. Change any number of GPUs or ranks "
        "in the script too.",
        needed / nodes, asked / nodes, nodes > 1 ? " on a node" : "");
  } else {
    advice.reason = never + ", but they held data, or another run or node used as many.";
  }
}

bool failed_with_full_gpu(const Run& run) {
  return run.job->state == State::kFailed &&
         std::ranges::any_of(run.seen.gpus, [](const GpuSeen& gpu) {
           return gpu.peak_memory_mib >= gpu.memory_mib * kFullMemoryShare;
         });
}

}  // namespace

Advice advise_gpus(Grounds& grounds) {
  const Job& job = *grounds.asked.job;
  Advice advice{.resource = "gpus", .unit = "gpus", .asked = job.gpus, .advised = job.gpus};
  if (!job.uses_gpus()) return advice;
  std::string model = model_asked_for(grounds);
  const double nodes = grounds.asked.nodes();
  // Not so with parts of GPUs, with several models, or with unequal nodes.
  const bool is_sayable =
      std::fmod(*job.gpus, nodes) == 0 && (model.empty() || is_gres_type(model));

  if (const Run* unseen = Grounds::first(grounds.deciding, std::not_fn(tells_each_gpu))) {
    explain_unseen(advice, grounds, *unseen);
  } else {
    judge_count(advice, grounds);
    if (grounds.doubt.empty() && is_sayable) try_smaller_model(advice, grounds, model);
  }
  if (Grounds::first(grounds.deciding, failed_with_full_gpu) != nullptr) {
    advice.verdict = Verdict::kCannotTell;
    advice.reason =
        "A run failed with a GPU's memory full. If its log says 'out of memory', lower the batch "
        "size or take a larger GPU.";
  }
  // Accounting names only the models that the site tracks, so the script may name one all the same.
  if (!is_sayable || (model.empty() && !is_change(advice.verdict))) return advice;
  if (model.empty()) advice.reason += " Its model is not on record: keep any that you named.";
  advice.line = fmt::format("#SBATCH {}--gres=gpu:{}{:g}",
                            nodes > 1 ? fmt::format("--nodes={:g} ", nodes) : "",
                            model.empty() ? "" : model + ':', *advice.advised / nodes);
  return advice;
}

}  // namespace gputally::review
