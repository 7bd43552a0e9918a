#include "report/cluster/telemetry/papers/parts.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"

namespace gputally::papers {

void add_curves(Section& section, const Curves& curves) {
  Table table{.key = curves.key,
              .title = curves.title,
              .columns = {curves.x},
              .prominence = Prominence::kData};
  Chart chart{.kind = Chart::Kind::kLines,
              .title = curves.title,
              .note = curves.note,
              .table = curves.key,
              .x = curves.x.key,
              .y_label = fmt::format("Share of {} at or below", curves.counted)};
  for (const Line& line : curves.lines) {
    table.columns.emplace_back(line.key, line.label, Unit::kFraction);
    if (line.shares.front()) chart.y.push_back(line.key);
  }
  if (!chart.y.empty()) {
    for (std::size_t step = 0; step <= Curve::kSteps; ++step) {
      std::vector<Value>& row = table.rows.emplace_back(1, curves.points.point(step));
      for (const Line& line : curves.lines) row.emplace_back(line.shares[step]);
    }
    section.charts.push_back(std::move(chart));
  }
  section.tables.push_back(std::move(table));
}

std::string readable_percent(Maybe<> percent) { return readable_share(percent / 100.0); }

std::vector<Column> gpu_columns() { return {{"node", "Node"}, {"gpu", "GPU"}}; }

std::vector<Value> gpu_cells(const ClusterContext& context, const Device& gpu) {
  // A UUID gives a machine away just as its name does.
  const auto hidden = [&](const std::string& text) {
    return context.names.show(Names::Kind::kNode, text);
  };
  return {Value::unless_empty(hidden(gpu.node)),
          Value::unless_empty(gpu.gpu.empty() ? hidden(gpu.uuid) : gpu.gpu)};
}

}  // namespace gputally::papers
