#pragma once

#include <string>
#include <vector>

#include "report/document.hpp"

/// Every output that a document can become.
namespace gputally {

struct Terminal {
  int columns = 100;
  bool colour = false;
};

/// One screen: the answer, the headline figures, the top findings.
std::string render_text(const Document& document, Terminal terminal);

/// The warnings and the first rejected rows, for standard error. Empty if there are none.
std::string render_warnings(const Document& document, Terminal terminal);

std::string render_json(const Document& document);

/// One page that needs nothing else.
std::string render_html(const Document& document);

struct CsvFile {
  std::string name;
  std::string text;
};

/// Without its line ending. An unknown value leaves its cell empty.
std::string csv_row(const std::vector<Value>& cells);

/// A file for each table, and one each for the facts, the findings and the inputs.
std::vector<CsvFile> render_csv(const Document& document);

}  // namespace gputally
