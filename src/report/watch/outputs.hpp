#pragma once

#include <string>
#include <vector>

#include "report/render.hpp"
#include "report/watch/frame.hpp"

/// Every output that a frame can become.
namespace gputally::watch {

struct Viewport {
  Terminal terminal;
  int rows = 24;
};

/// The live view's lines, none wider than the terminal and no more than it has. `footer` says where
/// else the figures go.
std::vector<std::string> view_lines(const Frame& frame, Viewport viewport,
                                    const std::vector<std::string>& footer);

/// What was used from the start, for people.
std::string total_text(const Frame& frame, Terminal terminal);

std::string csv_header(const Frame& frame);
/// One for each GPU, or one alone if there is none.
std::string csv_rows(const Frame& frame);

std::string json_line(const Frame& frame);

/// In Prometheus's text format. The last frame gives only counters, since a gateway would go on
/// serving gauges as if they were of the present.
std::string scrape_text(const Frame& frame);
/// Whether `scrape_text` gives a label of this name to some series itself.
bool is_own_label(std::string_view name);

}  // namespace gputally::watch
