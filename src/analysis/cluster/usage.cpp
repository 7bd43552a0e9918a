#include "analysis/cluster/usage.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "analysis/cluster/by_symbol.hpp"
#include "analysis/cluster/month_grid.hpp"
#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "model/gpu_prices.hpp"

namespace gputally {
namespace {

/// Splits attempts at the edges of the months.
class Months {
 public:
  Months(const ClusterContext& context, const Coverage& coverage)
      : grid_(month_grid_of(context, coverage)),
        window_(between(context.selection.filter.since_s, context.selection.filter.until_s)) {
    if (!grid_) return;
    for (const std::string& name : grid_->names) months_.push_back({.month = name});
  }

  void add(const Job& job, const Use& use) {
    if (!grid_) return;
    const Timeline& timeline = grid_->months;
    const Maybe<> placed_s = job.placed_s().or_else(job.end_s);
    if (!placed_s) {
      undated_.add(use);
      return;
    }
    const Period run = common_part(between(placed_s, placed_s + job.run_s.value_or(0)), window_);
    const Period span = timeline.span();
    std::size_t month = timeline.cell_of(std::clamp(run.begin_s, span.begin_s, span.end_s));
    Use rest = use;
    for (; month + 1 < months_.size() && run.end_s > timeline[month].end_s; ++month) {
      const double gpu_s = *job.gpus * common_part(run, timeline[month]).length_s();
      months_[month].use.add(take_from(rest, gpu_s));
    }
    months_[month].use.add(rest);
  }

  /// Leaves out the months of which nothing is known.
  std::vector<MonthUse> finish(const Coverage& coverage) && {
    for (std::size_t i = 0; i < months_.size(); ++i)
      months_[i].covered_share = grid_->covered_share(i, coverage);
    std::erase_if(months_, [](const MonthUse& month) {
      return month.use.attempts == 0 && month.use.gpu_s == 0 && month.covered_share == 0.0;
    });
    if (undated_.attempts > 0) months_.push_back({.use = undated_});
    return std::move(months_);
  }

 private:
  /// Moves `gpu_s`, its part of the cost and the attempt itself out of `use`.
  static Use take_from(Use& use, double gpu_s) {
    const double share = use.gpu_s > 0 ? gpu_s / use.gpu_s : 0;
    const Use part{
        .attempts = use.attempts,
        .gpu_s = gpu_s,
        .unpriced_gpu_s = use.unpriced_gpu_s == use.gpu_s ? gpu_s : use.unpriced_gpu_s * share,
        .priced_cost = use.priced_cost * share};
    use = {.gpu_s = use.gpu_s - gpu_s,
           .unpriced_gpu_s = use.unpriced_gpu_s - part.unpriced_gpu_s,
           .priced_cost = use.priced_cost - part.priced_cost};
    return part;
  }

  std::optional<MonthGrid> grid_;
  Period window_;
  std::vector<MonthUse> months_;
  Use undated_;
};

std::vector<NamedUse> ranked(std::vector<NamedUse> uses) {
  std::ranges::sort(uses, [](const NamedUse& a, const NamedUse& b) {
    return std::tie(b.use.gpu_s, a.name) < std::tie(a.use.gpu_s, b.name);
  });
  return uses;
}

/// Gives the median alone, which for thousands of small groups is quicker than a Distribution.
class MedianWait {
 public:
  void add(Maybe<> wait_s) {
    if (wait_s > 0.0) {
      waits_s_.push_back(*wait_s);
    } else if (wait_s) {
      ++zeros_;
    }
  }

  void prefetch() const { __builtin_prefetch(waits_s_.data() + waits_s_.size()); }

  Maybe<> median_s() && {
    const std::ptrdiff_t count = zeros_ + std::ssize(waits_s_);
    if (count == 0) return {};
    if (count / 2 < zeros_) return 0.0;
    const auto middle = waits_s_.begin() + ((count / 2) - zeros_);
    std::ranges::nth_element(waits_s_, middle);
    if (count % 2 == 1) return *middle;
    const double below =
        middle == waits_s_.begin() ? 0 : *std::max_element(waits_s_.begin(), middle);
    return (below + *middle) / 2;
  }

 private:
  std::ptrdiff_t zeros_ = 0;
  std::vector<double> waits_s_;
};

/// Use by one of a job's names.
class Groups {
 public:
  void add(Symbol name, const Use& use) { groups_[name].use.add(use); }
  void add(Symbol name, const Use& use, Maybe<> wait_s) {
    Group& group = groups_[name];
    group.use.add(use);
    if (name != kNoSymbol) group.wait.add(wait_s);
  }

  /// Thousands of groups outgrow the cache. A group must arrive before its waits can be fetched.
  void prefetch(Symbol soon, Symbol later) {
    groups_[soon].wait.prefetch();
    const Group& group = groups_[later];
    __builtin_prefetch(&group.use);
    __builtin_prefetch(&group.wait);
  }

  std::vector<NamedUse> finish(const ClusterContext& context, Names::Kind kind) && {
    std::vector<NamedUse> uses;
    for (auto& [name, group] : groups_) {
      uses.push_back({.name = context.names.show(kind, context.table().symbols[name]),
                      .use = group.use,
                      .median_wait_s = std::move(group.wait).median_s()});
    }
    return ranked(std::move(uses));
  }

 private:
  struct Group {
    Use use;
    MedianWait wait;
  };

  BySymbol<Group> groups_;
};

/// Use by GPU model, which is where hours get their price.
class Models {
 public:
  Models(const Site& site, const ModelAttribution& attribution) : attribution_(attribution) {
    for (Symbol model = 0; model < attribution.models().size(); ++model) {
      models_.push_back({.name = std::string(attribution.models()[model])});
      prices_.push_back(price_of_model(site, models_.back().name));
    }
  }

  /// Returns the attempt's use, priced.
  Use add(const GpuAttempt& attempt, Usage& usage) {
    Use whole{.attempts = 1, .unknown_runs = attempt.gpu_s ? 0 : 1};
    attribution_.for_each_part(*attempt.job, [&](const ModelPart& part) {
      const double gpu_s = attempt.gpu_s.value_or(0) * part.share;
      const Maybe<> price = prices_[part.model];
      Use use{.gpu_s = gpu_s,
              .unpriced_gpu_s = price ? 0 : gpu_s,
              .priced_cost = price.value_or(0) * (gpu_s / kHour)};
      whole.add(use);
      use.attempts = 1;
      use.unknown_runs = whole.unknown_runs;
      models_[part.model].use.add(use);
      usage.gpu_s_by_model_source[static_cast<std::size_t>(part.source)] += gpu_s;
    });
    return whole;
  }

  void finish(Usage& usage) && {
    for (Symbol model = 0; model < models_.size(); ++model) {
      if (attribution_.is_slice(model)) usage.slice_s += models_[model].use.gpu_s;
    }
    std::erase_if(models_, [](const NamedUse& model) { return model.use.attempts == 0; });
    usage.by_model = ranked(std::move(models_));
  }

 private:
  const ModelAttribution& attribution_;
  std::vector<NamedUse> models_;
  std::vector<Maybe<>> prices_;
};

}  // namespace

bool has_prices(const Site& site) {
  return site.price_per_gpu_hour || !site.price_per_gpu_hour_by_model.empty();
}

Usage tally_usage(const ClusterContext& context, const Coverage& coverage,
                  const ModelAttribution& attribution) {
  Usage usage;
  Models models(context.site, attribution);
  Months months(context, coverage);
  Groups users;
  Groups accounts;
  Groups partitions;
  Groups qos;
  Groups clusters;
  const BigVector<GpuAttempt>& attempts = context.selection.gpu_attempts;
  for (const GpuAttempt& attempt : prefetched(attempts)) {
    const auto user_after = [&](std::ptrdiff_t places) {
      return (&attempt + std::min(places, attempts.end() - &attempt - 1))->job->user;
    };
    users.prefetch(user_after(4), user_after(8));
    const Job& job = *attempt.job;
    const Use use = models.add(attempt, usage);
    usage.total.add(use);
    months.add(job, use);
    users.add(job.user, use, job.wait_s);
    accounts.add(job.account, use, job.wait_s);
    partitions.add(job.partition, use);
    qos.add(job.qos, use);
    clusters.add(job.cluster, use);
    if (!job.start_s && job.submit_s) usage.placed_at_submission_gpu_s += use.gpu_s;
    if (is_unfinished(job.state)) ++(job.started ? usage.running : usage.pending);
  }
  std::move(models).finish(usage);
  usage.by_month = std::move(months).finish(coverage);
  usage.by_user = std::move(users).finish(context, Names::Kind::kUser);
  usage.by_account = std::move(accounts).finish(context, Names::Kind::kAccount);
  usage.by_partition = std::move(partitions).finish(context, Names::Kind::kPartition);
  usage.by_qos = std::move(qos).finish(context, Names::Kind::kQos);
  usage.by_cluster = std::move(clusters).finish(context, Names::Kind::kCluster);
  return usage;
}

}  // namespace gputally
