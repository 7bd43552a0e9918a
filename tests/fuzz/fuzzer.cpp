// libFuzzer's way into the harness. run.py starts it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <set>

#include "base/symbols.hpp"
#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's name
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace gputally::fuzz {
namespace {

/// Random bytes seldom spell these.
constexpr auto kOddNumbers = std::to_array<std::string_view>({"0",
                                                              "1",
                                                              "-1",
                                                              "0.5",
                                                              "1e-9",
                                                              "1e-300",
                                                              "65536",
                                                              "1e9",
                                                              "2147483647",
                                                              "2147483648",
                                                              "-2147483648",
                                                              "4294967295",
                                                              "253402300800",
                                                              "1e15",
                                                              "4611686018427387904",
                                                              "1e300",
                                                              "-1e300",
                                                              "9223372036854775807",
                                                              "-9223372036854775808",
                                                              "18446744073709551615",
                                                              "1.7e308",
                                                              "NaN",
                                                              "inf",
                                                              "null",
                                                              ""});

struct Run {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): before any thread starts
  std::string_view family = std::getenv("FUZZ_FAMILY") != nullptr ? std::getenv("FUZZ_FAMILY") : "";
  std::string_view bytes;
  std::set<std::string> faults;
};

Run& run() {
  static Run one;
  return one;
}

/// The run goes on, so that one shallow fault hides no other.
void keep_case(const std::string& fault) {
  const std::string name = "fault-" + std::to_string(hash_text(run().bytes));
  std::ofstream(name, std::ios::binary) << run().bytes;
  static_cast<void>(std::fprintf(stderr, "FAULT %s: %s\n", name.c_str(), fault.c_str()));
}

/// Swaps a number for an odd one, or drops, repeats or moves a line. Most inputs stay readable.
void mutate_text(std::string& text, std::minstd_rand& random) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t at = random() % text.size();
  const std::size_t digit = text.find_first_of(kDigits, at);
  if (digit != std::string::npos && random() % 4 != 0) {
    const std::size_t begin = text.find_last_not_of(kDigits, digit) + 1;
    text.replace(begin, text.find_first_not_of(kDigits, digit) - begin,
                 kOddNumbers.at(random() % kOddNumbers.size()));
    return;
  }
  const std::size_t begin = text.rfind('\n', at) + 1;
  const std::string line = text.substr(begin, text.find('\n', begin) + 1 - begin);
  if (random() % 2 == 0) text.erase(begin, line.size());
  if (random() % 3 != 0) text.insert(text.rfind('\n', random() % (text.size() + 1)) + 1, line);
}

}  // namespace
}  // namespace gputally::fuzz

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): LLVM's names
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gputally::fuzz;
  constexpr int kRejected = -1;
  run().bytes = {reinterpret_cast<const char*>(data), size};
  const Case input(run().bytes);
  const Reader* reader = reader_named(input.reader);
  if (reader == nullptr || !reader->family.starts_with(run().family)) return kRejected;
  const std::string fault = fault_in(*reader, input);
  if (fault.empty()) return 0;
  if (run().faults.insert(std::string(reader->name) + fault.substr(0, 60)).second) keep_case(fault);
  return kRejected;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  std::string text(reinterpret_cast<const char*>(data), size);
  gputally::fuzz::mutate_text(text, random);
  return text.copy(reinterpret_cast<char*>(data), room);
}

/// UBSan reports each place once.
extern "C" void __ubsan_on_report() { gputally::fuzz::keep_case("undefined behaviour"); }
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
