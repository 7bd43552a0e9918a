#include "analysis/cluster/model_attribution.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "analysis/cluster/prefetched.hpp"
#include "base/text.hpp"
#include "model/gpu_models.hpp"
#include "model/host_list.hpp"
#include "model/node_limit.hpp"

namespace gputally {
namespace {

/// Takes `other` if `own` is not set. False if both are set and differ.
bool agree(Symbol& own, Symbol other) {
  if (own == kNoSymbol) own = other;
  return other == kNoSymbol || other == own;
}

}  // namespace

void ModelAttribution::Evidence::add(const Evidence& other) {
  // Two clusters can each have a node of one name.
  conflicts |= other.conflicts || !agree(model, other.model) || !agree(cluster, other.cluster);
}

ModelAttribution::ModelAttribution(const JobTable& table, const std::vector<GpuPool>& pools)
    : table_(table), pools_(pools) {
  for (const GpuPool& pool : pools) pool_models_.push_back(models_.intern(lower(pool.model)));
  pool_model_count_ = models_.size() - 1;
  gather_evidence();
  for (Symbol model = 0; model < models_.size(); ++model) {
    is_slice_.push_back(is_mig_slice(models_[model]));
  }
  const auto is_asked_about = [](const auto& entry) { return entry.value.is_asked_about; };
  if (models_.size() == 1 || std::ranges::none_of(host_lists_, is_asked_about)) return;
  infer_from_jobs();
  if (pool_model_count_ > 0) look_up_in_pools();
}

void ModelAttribution::gather_evidence() {
  for (const Job& job : prefetched(table_.jobs)) {
    if (!job.uses_gpus()) continue;
    HostList& list = host_lists_[job.nodes];
    list.is_asked_about |= job.gpu_models == kNoSymbol;
    list.evidence.add(evidence_of(job));
  }
}

ModelAttribution::Evidence ModelAttribution::evidence_of(const Job& job) {
  if (job.gpu_models == kNoSymbol) return {.cluster = job.cluster};
  Symbol& only_model = only_models_[job.gpu_models];
  if (only_model != kNoSymbol) return {.model = only_model, .cluster = job.cluster};

  const std::string_view text = table_.symbols[job.gpu_models];
  const std::vector<ModelShare> shares = split_by_model(text, *job.gpus);
  Symbol model = kNoSymbol;
  for (const ModelShare& share : shares) model = models_.intern(lower(share.model));
  if (!contains(text, "=")) only_model = model;
  if (shares.size() == 1) return {.model = model, .cluster = job.cluster};
  // One node with two kinds of GPU, tracked or not. Of several nodes, this tells nothing.
  return {.cluster = job.cluster, .conflicts = is_one_host(table_.symbols[job.nodes])};
}

void ModelAttribution::infer_from_jobs() {
  Symbols hosts;
  BySymbol<Evidence> evidence_by_host;
  for (const auto& [text, list] : host_lists_) {
    for_each_host(table_.symbols[text], [&](std::string_view host) {
      evidence_by_host[hosts.intern(host)].add(list.evidence);
    });
    check_nodes_in_jobs(hosts.size() - 1);
  }
  for (auto& [text, list] : host_lists_) {
    if (!list.is_asked_about || text == kNoSymbol) continue;
    Evidence all;
    for_each_host(table_.symbols[text], [&](std::string_view host) {
      const Evidence& evidence = evidence_by_host[hosts.find(host)];
      all.add(evidence);
      all.conflicts |= evidence.model == kNoSymbol;
    });
    // A node that is cut into slices may well have whole cards or other profiles too.
    if (all.conflicts || all.model == kNoSymbol || is_slice(all.model)) continue;
    list.part = {.model = all.model, .source = ModelSource::kInferred};
  }
}

void ModelAttribution::look_up_in_pools() {
  std::unordered_map<std::string_view, std::vector<std::size_t>> pools_by_host;
  std::vector<std::size_t> all_pools;
  std::vector<std::size_t> pools_without_nodes;
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    all_pools.push_back(pool);
    if (pools_[pool].nodes.empty()) pools_without_nodes.push_back(pool);
    for (const std::string& host : pools_[pool].nodes) pools_by_host[host].push_back(pool);
  }
  for (auto& [text, list] : host_lists_) {
    if (!list.is_asked_about) continue;
    std::vector<std::size_t> pools;
    bool has_unlisted_host = false;
    for_each_host(table_.symbols[text], [&](std::string_view host) {
      const auto found = pools_by_host.find(host);
      if (found == pools_by_host.end()) {
        has_unlisted_host = true;
      } else {
        pools.insert(pools.end(), found->second.begin(), found->second.end());
      }
    });
    if (has_unlisted_host) {
      if (pools_without_nodes.empty()) continue;
      pools.insert(pools.end(), pools_without_nodes.begin(), pools_without_nodes.end());
    }
    settle(list, pools.empty() ? all_pools : std::move(pools));
  }
}

void ModelAttribution::settle(HostList& list, std::vector<std::size_t> pools) const {
  if (const Symbol model = common_model(pools); model != kNoSymbol) {
    list.part = {.model = model, .source = ModelSource::kSite};
    return;
  }
  // The site knows of several models on these nodes, which outweighs what the jobs suggest.
  const auto gainsays = [&](std::size_t pool) {
    return !pools_[pool].nodes.empty() && pool_models_[pool] != kNoSymbol &&
           pool_models_[pool] != list.part.model;
  };
  if (std::ranges::any_of(pools, gainsays)) list.part = {};
  const auto is_dated = [&](std::size_t pool) {
    return pools_[pool].from_s || pools_[pool].until_s;
  };
  if (std::ranges::any_of(pools, is_dated)) list.dated_pools = std::move(pools);
}

Symbol ModelAttribution::common_model(const std::vector<std::size_t>& pools) const {
  if (pools.empty()) return kNoSymbol;
  const Symbol model = pool_models_[pools.front()];
  const auto has_it = [&](std::size_t pool) { return pool_models_[pool] == model; };
  return std::ranges::all_of(pools, has_it) ? model : kNoSymbol;
}

ModelPart ModelAttribution::part_on_its_date(const Job& job, const HostList& list) const {
  std::vector<std::size_t> pools = list.dated_pools;
  std::erase_if(pools, [&](std::size_t pool) {
    return job.placed_s() < pools_[pool].from_s || job.placed_s() >= pools_[pool].until_s;
  });
  const Symbol model = common_model(pools);
  return model == kNoSymbol ? list.part : ModelPart{.model = model, .source = ModelSource::kSite};
}

std::vector<ModelPart> ModelAttribution::counted_parts(const Job& job) const {
  std::vector<ModelPart> parts;
  for (const ModelShare& share : split_by_model(table_.symbols[job.gpu_models], *job.gpus)) {
    parts.push_back({.model = models_.find(lower(share.model)),
                     .source = share.model.empty() ? ModelSource::kUnknown : ModelSource::kJob,
                     .share = share.gpus / *job.gpus});
  }
  return parts;
}

}  // namespace gputally
