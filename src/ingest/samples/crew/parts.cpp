#include "ingest/samples/crew/parts.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/symbols.hpp"
#include "ingest/samples/crew/crew.hpp"

namespace gputally::crew {
namespace {

/// Empty unless all of them are plain.
std::vector<PlainText> texts_of(const std::vector<SampleFile>& files) {
  std::vector<PlainText> texts;
  for (const SampleFile& file : files) {
    auto text = PlainText::of(file.path, file.bytes);
    if (!text) return {};
    texts.push_back(std::move(*text));
  }
  return texts;
}

/// Of a line in the middle of each file, together.
std::uint64_t row_bytes_of(const SampleInput& input) {
  std::uint64_t bytes = 0;
  for (const PlainText& text : texts_of(input.files)) {
    const std::uint64_t begin = text.line_after(text.bytes() / 2);
    bytes += text.line_after(begin) - begin;
  }
  return bytes;
}

/// In rows that are out of order, cuts may be too.
bool is_below(const SampleCut& cut, const SampleCut& above) {
  return cut.offsets != above.offsets && cut.time_ms >= above.time_ms &&
         std::ranges::equal(cut.offsets, above.offsets, std::greater_equal{});
}

/// Near those fractions of it, as far as it can be cut.
std::vector<SampleCut> cuts_in(const SampleInput& input, const std::vector<double>& fractions) {
  std::vector<SampleCut> cuts;
  try {
    const std::vector<PlainText> texts = texts_of(input.files);
    if (texts.empty()) return {};
    Progress progress(0);
    const SampleReader reader = input.open(progress);
    if (!reader.find_cut) return {};
    for (const double fraction : fractions) {
      auto cut = reader.find_cut(texts, fraction);
      if (cut && (cuts.empty() || is_below(*cut, cuts.back()))) cuts.push_back(std::move(*cut));
    }
  } catch (const InputError&) {
    return cuts;  // Reading meets the fault again, and knows its line.
  }
  return cuts;
}

class SharePlanner {
 public:
  SharePlanner(const std::vector<SampleInput>& inputs, Crew& crew) {
    std::uint64_t bytes = 0;
    const SampleInput* largest = nullptr;
    for (const SampleInput& input : inputs) {
      if (input.files.empty()) continue;
      bytes += input.bytes;
      if (largest == nullptr || input.bytes > largest->bytes) largest = &input;
    }
    if (largest == nullptr) return;
    for (const double fraction : crew.cuts_for(bytes, row_bytes_of(*largest)))
      marks_.push_back(fraction * static_cast<double>(bytes));
    share_bytes_ = static_cast<double>(bytes) / static_cast<double>(marks_.size() + 1);
  }

  void add(const SampleInput& input, Part part) {
    if (input.files.empty()) {
      end_share();
      shares_.back().push_back(std::move(part));
      end_share();
      return;
    }
    const auto bytes = static_cast<double>(input.bytes);
    const double begin = std::exchange(offset_, offset_ + bytes);
    std::vector<double> fractions;
    for (const double mark : marks_) {
      if (mark > begin && mark < offset_) fractions.push_back((mark - begin) / bytes);
    }
    // A small file stays whole, since it often begins a series, which saves a second reading.
    const std::vector<SampleCut> cuts =
        bytes > share_bytes_ ? cuts_in(input, fractions) : std::vector<SampleCut>{};
    if (pass_marks(cuts.empty() ? begin + (bytes / 2) : begin)) end_share();
    for (const SampleCut& cut : cuts) {
      part.range.end = cut;
      shares_.back().push_back(part);
      end_share();
      part.range.begin = std::exchange(part.range.end, std::nullopt);
    }
    if (!cuts.empty()) pass_marks(offset_ - 1);
    shares_.back().push_back(std::move(part));
  }

  std::vector<Share> shares() && {
    if (shares_.back().empty()) shares_.pop_back();
    return std::move(shares_);
  }

 private:
  void end_share() {
    if (!shares_.back().empty()) shares_.emplace_back();
  }

  /// Whether there were any up to there.
  bool pass_marks(double offset) {
    const std::size_t count = marks_.size();
    while (!marks_.empty() && marks_.front() <= offset) marks_.pop_front();
    return marks_.size() < count;
  }

  /// Like `offset_`, in bytes of all the files in turn.
  std::deque<double> marks_;
  double offset_ = 0;
  double share_bytes_ = 0;
  std::vector<Share> shares_ = std::vector<Share>(1);
};

}  // namespace

std::uint64_t Part::bytes() const {
  std::uint64_t sum = 0;
  for (std::size_t file = 0; file < files.size(); ++file) {
    sum += range.end ? range.end->offsets[file] : files[file].bytes;
    sum -= range.begin ? range.begin->offsets[file] : 0;
  }
  return sum;
}

std::uint64_t fingerprint_of(const std::vector<SampleFile>& files) {
  constexpr std::uint64_t kEndBytes = 4096;
  std::uint64_t fingerprint = 0;
  for (const SampleFile& file : files) {
    std::string bytes(std::min(file.bytes, kEndBytes), '\0');
    for (const std::uint64_t begin : {std::uint64_t{0}, file.bytes - bytes.size()}) {
      const std::size_t count = open_range(file.path, begin, begin + bytes.size()).read(bytes);
      fingerprint = (31 * fingerprint) + hash_text({bytes.data(), count});
    }
  }
  return fingerprint;
}

void confine_to(const Part& part, SampleReader& reader, const OnRead& on_read) {
  if (!part.range.begin && !part.range.end) return;
  const std::vector<PlainText> texts = texts_of(part.files);
  if (texts.empty() || !reader.confine) throw BadCut();
  reader.confine(texts, part.range, on_read);
  for (std::size_t file = 0; file < reader.files.size() && part.range.begin; ++file)
    reader.files[file].lines_before = part.range.lines_before[file];
}

std::vector<Share> plan_shares(const std::vector<SampleInput>& inputs,
                               const std::vector<SampleOrigin>& origins, Crew& crew) {
  SharePlanner planner(inputs, crew);
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const SampleInput& input = inputs[at];
    Part part{.input = at, .names = input.names, .files = input.files, .origin = origins[at]};
    part.range.lines_before.resize(input.names.size());
    for (SampleFile& file : part.files) file.path = std::filesystem::absolute(file.path);
    try {
      part.fingerprint = fingerprint_of(part.files);
    } catch (const InputError& error) {
      throw error.in_file(input.names.front());
    }
    planner.add(input, std::move(part));
  }
  return std::move(planner).shares();
}

}  // namespace gputally::crew
