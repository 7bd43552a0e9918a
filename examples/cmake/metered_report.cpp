// Prints `gputally report ARGUMENTS...` as JSON, and says how long it took.

#include <iostream>

#include <gputally/meter.hpp>
#include <gputally/report.hpp>

int main(int count, char** words) try {
  const gputally::Meter meter;
  const auto window = meter.window("report");
  const gputally::Report report({words + 1, words + count});
  window.end();

  std::cout << report.json();
  std::cerr << "It took " << window.read().elapsed_s << " s.\n";
} catch (const gputally::Error& error) {
  std::cerr << error.what() << '\n' << error.remedy() << '\n';
  return 1;
}
