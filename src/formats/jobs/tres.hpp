#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "formats/jobs/job_draft.hpp"

namespace gputally {

/// Adds up Slurm's trackable resources. `gres/gpu:a100=1,gres/gpu=1` is one GPU: the count is the
/// untyped entry, or without one the sum of the typed ones.
class Resources {
 public:
  void clear();

  /// Adds an entry such as `cpu` or `gres/gpu:a100`.
  void add(std::string_view name, double count);
  /// Adds `cpu=4,gres/gpu=2,mem=8G`. Returns false if it is no such list.
  bool add_tres(std::string_view list);
  /// Adds the old `gpu:2`, `gpu:volta:2` or `PER_NODE:gpu:2`. A count without a `PER_` is for the
  /// whole job, unless `is_per_node`. Returns false if the total cannot be told.
  bool add_gres(std::string_view list, Maybe<> node_count, bool is_per_node);

  [[nodiscard]] bool names_gpus() const { return untyped_gpus_ || typed_entries_ > 0; }
  /// The view in the result lasts until the next change.
  [[nodiscard]] GpuCount gpus() const {
    const double gpus = untyped_gpus_.value_or(typed_gpus_);
    const bool is_one_model = typed_entries_ == 1 && typed_gpus_ == gpus;
    return {.gpus = gpus,
            .models = {models_.data(), is_one_model ? first_model_bytes_ : models_.size()}};
  }
  [[nodiscard]] Maybe<> cpus() const { return cpus_; }
  [[nodiscard]] Maybe<> node_count() const { return node_count_; }
  [[nodiscard]] Maybe<> memory_mib() const { return memory_mib_; }
  /// Whether there are shards or MPS shares, which are parts of a GPU of unknown size.
  [[nodiscard]] bool shares_gpus() const { return shares_gpus_; }

 private:
  Maybe<> cpus_;
  Maybe<> node_count_;
  Maybe<> memory_mib_;
  Maybe<> untyped_gpus_;
  double typed_gpus_ = 0;
  int typed_entries_ = 0;
  std::string models_;
  std::size_t first_model_bytes_ = 0;
  bool shares_gpus_ = false;
};

/// Without `--noconvert`, sacct prints 2048 as `2K`.
Maybe<> parse_tres_count(std::string_view text);

/// `36266M`, `1.5T`. A plain number counts in units of `plain_mib`.
Maybe<> parse_tres_mib(std::string_view text, double plain_mib);

/// A cell such as `cpu=4,gres/gpu=2`. A bad one keeps the entries before the fault.
Parsed<Resources> parse_tres(std::string_view cell);

}  // namespace gputally
