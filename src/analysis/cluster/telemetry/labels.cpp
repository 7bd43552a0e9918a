#include "analysis/cluster/telemetry/labels.hpp"

#include <algorithm>
#include <limits>
#include <string>

namespace gputally {
namespace {

double start_or_first_s(const Job* job) {
  return job->start_s.value_or(std::numeric_limits<double>::lowest());
}

}  // namespace

LabelIndex::LabelIndex(const JobTable& table, const Telemetry& telemetry) : table_(table) {
  // Pods of one name can live in several namespaces.
  const auto key_of = [&](std::string_view id, std::string_view account) {
    std::string key(id);
    if (table.is_from_labels && !id.empty()) key.append(1, '\n').append(account);
    return key;
  };
  Symbols keys;
  for (const Owner& owner : telemetry.owners) {
    label_of_owner_.push_back(keys.intern(key_of(id_of(owner), owner.pod_namespace)));
    labels_.resize(keys.size());
  }
  // The owners include those of samples outside the window, which no job is missing for.
  for (const Device& device : telemetry.devices) {
    for (const Stretch& stretch : device.stretches)
      labels_[label_of_owner_[stretch.owner]].id = id_of(telemetry.owners[stretch.owner]);
  }
  if (keys.size() == 1) return;
  for (const Job& job : table.jobs) {
    if (!job.started || !job.uses_gpus()) continue;
    const Symbol by_id = keys.find(key_of(table.id_of(job), table.symbols[job.account]));
    const Symbol by_raw_id = job.raw_id == 0 ? kNoSymbol : keys.find(std::to_string(job.raw_id));
    if (by_id != kNoSymbol) labels_[by_id].attempts.push_back(&job);
    if (by_raw_id != kNoSymbol && by_raw_id != by_id) labels_[by_raw_id].attempts.push_back(&job);
  }
  for (Label& label : labels_) std::ranges::stable_sort(label.attempts, {}, start_or_first_s);
}

const Job* LabelIndex::at_its_time(const Stretch& stretch) {
  Label& label = labels_[label_of_owner_[stretch.owner]];
  const auto& attempts = label.attempts;
  if (attempts.empty()) return nullptr;
  if (!attempts.back()->start_s) return at_any_time(stretch);

  const double time_s =
      stretch.period.begin_s + (table_.is_from_labels ? 0 : stretch.period.length_s() / 2);
  const auto later = std::ranges::upper_bound(attempts, time_s, {}, start_or_first_s);
  const Job* job = later == attempts.begin() ? *later : *(later - 1);
  const Maybe<> past_end_s = time_s - (job->start_s + job->run_s);
  if (table_.is_from_labels) {
    // Such a run is the mean of its GPUs' runs, so a stretch can stick out of it.
    if (later != attempts.end() && (*later)->start_s - time_s < past_end_s) job = *later;
  } else if (!(job->start_s <= time_s && past_end_s < 0.0)) {
    return nullptr;
  }
  label.is_matched = true;
  return job;
}

const Job* LabelIndex::at_any_time(const Stretch& stretch) {
  Label& label = labels_[label_of_owner_[stretch.owner]];
  if (label.attempts.size() != 1) return nullptr;
  label.is_matched = true;
  return label.attempts.front();
}

std::vector<std::string_view> LabelIndex::unmatched() const {
  std::vector<std::string_view> ids;
  for (const Label& label : labels_) {
    if (!label.is_matched && !label.id.empty()) ids.push_back(label.id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace gputally
