#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/telemetry/papers/job_figures.hpp"
#include "analysis/cluster/telemetry/papers/job_limits.hpp"
#include "analysis/cluster/telemetry/papers/job_rhythm.hpp"
#include "analysis/cluster/telemetry/papers/job_utilisation.hpp"
#include "analysis/cluster/telemetry/papers/survey.hpp"
#include "report/document.hpp"

/// The sections behind sections.hpp, and the pieces that they have in common.
namespace gputally::papers {

struct Line {
  std::string key;
  std::string label;
  /// One for each point of a `Curve`.
  std::vector<Maybe<>> shares;
};

/// Cumulative distributions that share their points.
struct Curves {
  /// The table's.
  std::string key;
  std::string title;
  std::string note;
  Column x;
  /// What was counted: `samples`, `jobs`.
  std::string counted;
  Curve points;
  std::vector<Line> lines;
};

/// Without any values, the table is empty and there is no chart.
void add_curves(Section& section, const Curves& curves);

/// `42%`, from a figure that is in percent already.
std::string readable_percent(Maybe<> percent);

/// The columns and cells that name a GPU.
std::vector<Column> gpu_columns();
std::vector<Value> gpu_cells(const ClusterContext& context, const Device& gpu);

/// Adds the metric's distribution over all samples, if it has readings.
void add_pooled(Section& section, const ClusterContext& context, const Survey& survey,
                Metric metric, bool compare);

Section energy_section(const ClusterContext& context, const Survey& survey, bool compare);
Section xids_section(const ClusterContext& context, const Survey& survey);

Section utilisation_section(const ClusterContext& context, std::span<const JobFigures> jobs,
                            const JobUtilisation& found);
Section limits_section(std::span<const Bottleneck> bottlenecks, const JobPower& power);
Section rhythm_section(const Rhythm& rhythm, const Imbalance& imbalance, Method method);
Section supercloud_section(const ClusterContext& context, const Join& join);

/// `Utilisation`, or `Utilisation + Memory`.
std::string label_of(const Bottleneck& bottleneck);

}  // namespace gputally::papers
