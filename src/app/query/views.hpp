#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cluster/telemetry/join.hpp"
#include "analysis/rows/column.hpp"
#include "report/render.hpp"

/// `gputally query`: read-only SQL on a few views, which docs/query.md describes.
namespace gputally::query {

/// What views are filled from. An analysis runs only if one asks for it.
class Source {
 public:
  Source(const ClusterContext& context, unsigned threads) : context_(context), threads_(threads) {}

  [[nodiscard]] const ClusterContext& context() const { return context_; }
  [[nodiscard]] const Document& report();
  [[nodiscard]] const Join& join();
  /// What `report` would warn of, as far as it bears on what was asked for.
  [[nodiscard]] std::string warnings(Terminal terminal) const;

 private:
  const ClusterContext& context_;
  unsigned threads_;
  std::optional<Document> report_;
  std::optional<Join> join_;
};

using TakeRow = std::function<void(std::span<const rows::Cell>)>;

/// A view that was released keeps its name and its columns.
struct View {
  std::string_view name;
  std::string_view meaning;
  std::vector<rows::Heading> columns;
  std::function<void(Source&, const TakeRow&)> fill;
  /// Gives the same rows from a store's own tables. Empty if it takes an analysis.
  std::string_view in_store;
  bool needs_telemetry = false;
  bool needs_days = false;
};

std::span<const View> all_views();

std::string_view sql_type(rows::Type type);

}  // namespace gputally::query
