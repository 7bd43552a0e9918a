#include "formats/io/decompress.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/format.h>
#include <zlib-ng.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kPieceBytes = std::size_t{128} << 10;
/// One layer of gzip cannot pass about 1,000, but zstd can, and layers multiply.
constexpr std::size_t kMostInflation = 10'000;
constexpr std::size_t kFreelyInflatedBytes = 64 * limits::kMiB;

/// Keeps a small file from taking hours, or from filling the disk that it is unpacked to.
class Inflation {
 public:
  /// For the layer inside this one.
  [[nodiscard]] Inflation inner() const {
    Inflation next = *this;
    next.is_outermost_ = false;
    return next;
  }

  void count(std::size_t taken_bytes, std::size_t given_bytes) {
    if (is_outermost_) *file_bytes_ += taken_bytes;
    given_bytes_ += given_bytes;
    if (given_bytes_ <= kFreelyInflatedBytes || given_bytes_ <= kMostInflation * *file_bytes_)
      return;
    throw InputError(
        fmt::format("it inflates to more than {} times its size", with_thousands(kMostInflation)),
        "Check what it holds. If that is right, decompress it first.");
  }

 private:
  std::shared_ptr<std::size_t> file_bytes_ = std::make_shared<std::size_t>(0);
  std::size_t given_bytes_ = 0;
  bool is_outermost_ = true;
};

/// Part of an export would give figures that look right and are not, so damage is an error.
[[noreturn]] void fail(std::string_view format, std::string_view fault) {
  throw InputError(fmt::format("the {} data is {}", format, fault),
                   "Copy or export the file again; a full disk or a broken transfer does this.");
}

/// Returns the count of bytes that ends an input.
std::size_t end_early(std::string_view format, bool* is_cut_short) {
  if (is_cut_short == nullptr) fail(format, "cut short");
  *is_cut_short = true;
  return 0;
}

bool is_gzip(Input& input) { return input.peek(2) == "\x1f\x8b"; }

bool is_zstd(Input& input) {
  const std::string_view magic = input.peek(4);
  return magic == "\x28\xb5\x2f\xfd" || magic == "\x50\x2a\x4d\x18";  // pzstd's is the second
}

class Gzip : public ByteSource {
 public:
  Gzip(Input input, Inflation inflation, bool* is_cut_short)
      : input_(std::move(input)), inflation_(std::move(inflation)), is_cut_short_(is_cut_short) {
    constexpr int kGzipWithLargestWindow = 16 + 15;
    if (zng_inflateInit2(&stream_, kGzipWithLargestWindow) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { zng_inflateEnd(&stream_); }

  std::size_t read(std::span<char> buffer) override {
    const auto room = static_cast<std::uint32_t>(std::min(buffer.size(), limits::kMiB));
    stream_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      const std::string_view packed = input_.peek(kPieceBytes);
      // Files that were appended to hold several members, and tapes and crashes leave zeros.
      if (is_between_members_ && packed.empty()) return 0;
      if (is_between_members_ && packed.front() == '\0') {
        input_.skip(std::min(packed.find_first_not_of('\0'), packed.size()));
        continue;
      }
      stream_.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
      stream_.avail_in = static_cast<std::uint32_t>(packed.size());
      const int status = zng_inflate(&stream_, Z_NO_FLUSH);
      input_.skip(packed.size() - stream_.avail_in);
      inflation_.count(packed.size() - stream_.avail_in, room - stream_.avail_out);
      if (status == Z_BUF_ERROR) return end_early("gzip", is_cut_short_);
      if (status != Z_OK && status != Z_STREAM_END) fail("gzip", "damaged");
      is_between_members_ = status == Z_STREAM_END;
      if (is_between_members_) zng_inflateReset(&stream_);
    }
    return room - stream_.avail_out;
  }

 private:
  Input input_;
  Inflation inflation_;
  bool* is_cut_short_;
  zng_stream stream_{};
  bool is_between_members_ = false;
};

class Zstd : public ByteSource {
 public:
  Zstd(Input input, Inflation inflation, bool* is_cut_short)
      : input_(std::move(input)), inflation_(std::move(inflation)), is_cut_short_(is_cut_short) {
    if (!stream_) throw std::bad_alloc();
  }

  std::size_t read(std::span<char> buffer) override {
    ZSTD_outBuffer out{.dst = buffer.data(), .size = buffer.size(), .pos = 0};
    while (out.pos == 0) {
      const std::string_view packed = input_.peek(kPieceBytes);
      if (is_between_frames_ && packed.empty()) return 0;
      ZSTD_inBuffer in{.src = packed.data(), .size = packed.size(), .pos = 0};
      const std::size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
      input_.skip(in.pos);
      inflation_.count(in.pos, out.pos);
      if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
        throw InputError("the zstd data needs a window of more than 128 MiB",
                         "Compress it with --long=27 or less, or decompress it first.");
      }
      if (ZSTD_isError(status) != 0) {
        fail("zstd", fmt::format("unreadable ({})", ZSTD_getErrorName(status)));
      }
      is_between_frames_ = status == 0;
      if (packed.empty() && out.pos == 0 && !is_between_frames_)
        return end_early("zstd", is_cut_short_);
    }
    return out.pos;
  }

 private:
  Input input_;
  Inflation inflation_;
  bool* is_cut_short_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool is_between_frames_ = false;
};

struct BinaryFormat {
  std::size_t offset = 0;
  std::string_view magic;
  const char* name;
  const char* remedy;
};

constexpr std::array<BinaryFormat, 7> kUnreadFormats{{
    {.magic = "PK\x03\x04",
     .name = "a zip archive or a spreadsheet",
     .remedy = "Unzip it, or save the sheet as CSV."},
    {.magic = "\xd0\xcf\x11\xe0", .name = "an old Excel file", .remedy = "Save the sheet as CSV."},
    {.magic = "BZh",
     .name = "compressed with bzip2",
     .remedy = "Pipe it in: bzcat FILE | gputally report -"},
    {.magic = "\3757zXZ",
     .name = "compressed with xz",
     .remedy = "Pipe it in: xzcat FILE | gputally report -"},
    {.magic = "PAR1",
     .name = "a Parquet file",
     .remedy =
         "Name it in Python, as gputally.report(\"FILE.parquet\"), or pipe it in: duckdb -csv "
         "-c \"from 'FILE.parquet'\" | gputally report -"},
    {.magic = "SQLite format 3\0"sv,
     .name = "an SQLite database",
     .remedy =
         "Give a store of gputally's with --store. Of any other, save the table of jobs as CSV."},
    {.offset = 257,
     .magic = "ustar",
     .name = "a tar archive",
     .remedy = "Unpack it with `tar xf` and name the folder."},
}};

}  // namespace

bool is_compressed(Input& input) { return is_gzip(input) || is_zstd(input); }

Input unwrapped(Input input, bool* is_cut_short) {
  Inflation inflation;
  for (std::size_t layers = 0; layers < limits::kCompressionLayers; ++layers) {
    if (is_gzip(input)) {
      input = Input(std::make_unique<Gzip>(std::move(input), inflation, is_cut_short));
    } else if (is_zstd(input)) {
      input = Input(std::make_unique<Zstd>(std::move(input), inflation, is_cut_short));
    }
    inflation = inflation.inner();
  }
  if (is_compressed(input)) {
    throw InputError(fmt::format("it is compressed more than {} times", limits::kCompressionLayers),
                     "Decompress it first.");
  }
  return input;
}

Input decompressed(Input input) {
  input = unwrapped(std::move(input));
  for (const BinaryFormat& format : kUnreadFormats) {
    const std::string_view head = input.peek(format.offset + format.magic.size());
    if (head.size() > format.offset && head.substr(format.offset) == format.magic) {
      throw WrongKindOfInput(fmt::format("this is {}", format.name), format.remedy);
    }
  }
  return input;
}

}  // namespace gputally
