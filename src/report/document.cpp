#include "report/document.hpp"

namespace gputally {

// Not inline: in a row's list of cells, GCC can take a branch on a cell's type for a use of an
// uninitialised string.
Value Value::unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }

}  // namespace gputally
