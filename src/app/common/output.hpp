#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "report/document.hpp"
#include "report/render.hpp"

namespace gputally {

/// Where a command's result goes, besides a summary on standard output.
struct OutputRequest {
  /// JSON in place of the summary.
  bool json = false;
  std::string html_path;
  std::string tables_folder;
  std::string digest_folder;
};

/// Has an exit status of its own. The lines have been printed already.
struct FailedThresholds : std::exception {};

/// Its width and whether to use colour; the defaults if it is no terminal.
Terminal terminal_at(int descriptor);

/// Refuses, before any work is done, outputs that clash or that would replace one of the inputs.
void check_outputs(const OutputRequest& request, const std::vector<std::string>& inputs);

/// Writes the page, the tables and the digests that are asked for. Returns a line about each.
std::string write_outputs(const Document& document, const OutputRequest& request);

/// Writes everything, and then throws `FailedThresholds` if the document has any.
void publish(const Document& document, const OutputRequest& request,
             const std::function<std::string(const Document&, Terminal)>& summary = render_text);

}  // namespace gputally
