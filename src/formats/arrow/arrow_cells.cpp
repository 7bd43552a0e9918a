#include "formats/arrow/arrow_cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <iterator>
#include <ranges>
#include <string_view>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/time.hpp"

// Here a writer's `at` includes the array's offset and is never that of a null, until `guarded`.
namespace gputally::arrow {
namespace {

__extension__ using Int128 = __int128;

/// The readers count it as a bad cell.
constexpr std::string_view kUnspeakable = "out of range";
constexpr std::int64_t kSecondsInDay = 86'400;
constexpr std::int64_t kDaysToYear9999 = 2'932'000;
constexpr std::int64_t kNanosInSecond = 1'000'000'000;

const char* bytes_of(const Array& array, std::int64_t buffer) {
  return static_cast<const char*>(array.buffers[buffer]);
}

/// Buffers need not be aligned.
template <typename T>
T value_at(const Array& array, std::int64_t at) {
  T value{};
  std::memcpy(&value, bytes_of(array, 1) + (at * sizeof(T)), sizeof(T));
  return value;
}

bool bit_at(const char* bits, std::int64_t at) { return ((bits[at / 8] >> (at % 8)) & 1) != 0; }

/// `1.234` could be a thousand and more, but `1.2340` cannot, whatever `--decimal` says of files.
void append_unambiguous(std::string_view number, std::string& text) {
  text += number;
  if (number.size() > 4 && number[number.size() - 4] == '.') text += '0';
}

template <typename T>
void append_number(T number, std::string& text) {
  std::array<char, 48> digits{};
  append_unambiguous({digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)},
                     text);
}

template <typename T>
void write_number(const Array& array, std::int64_t at, std::string& text) {
  const T number = value_at<T>(array, at);
  if (!std::isnan(number)) append_number(number, text);
}

void write_half(const Array& array, std::int64_t at, std::string& text) {
  const int bits = value_at<std::uint16_t>(array, at);
  const int exponent = (bits >> 10) & 31;
  if (exponent == 31) return;
  const int mantissa = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  append_number(std::ldexp(bits >= 0x8000 ? -mantissa : mantissa, std::max(exponent, 1) - 25),
                text);
}

void write_flag(const Array& array, std::int64_t at, std::string& text) {
  text += bit_at(bytes_of(array, 1), at) ? "true" : "false";
}

template <typename Offset>
void write_text(const Array& array, std::int64_t at, std::string& text) {
  const auto begin = value_at<Offset>(array, at);
  const auto size = value_at<Offset>(array, at + 1) - begin;
  if (size > 0) text.append(bytes_of(array, 2) + begin, size);
}

/// A view is a size and then either a short text, or a prefix, a buffer and an offset.
void write_text_view(const Array& array, std::int64_t at, std::string& text) {
  const auto view = value_at<std::array<std::int32_t, 4>>(array, at);
  const bool is_inline = view[0] <= 12;
  text.append(is_inline ? bytes_of(array, 1) + (at * sizeof view) + sizeof view[0]
                        : bytes_of(array, 2 + view[2]) + view[3],
              view[0]);
}

/// `units` over 10 to the power of `scale`, without trailing zeros.
void append_scaled(Int128 units, int scale, std::string& text) {
  std::string digits = fmt::to_string(units);
  if (units < 0) {
    text += '-';
    digits.erase(0, 1);
  }
  if (scale < 0) digits.append(-scale, '0');
  if (scale > 0) {
    digits.insert(0, std::max<std::ptrdiff_t>(0, scale + 1 - std::ssize(digits)), '0');
    digits.insert(digits.size() - scale, ".");
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
  }
  append_unambiguous(digits, text);
}

/// `details` is `PRECISION,SCALE[,BITS]`.
WriteCell decimal_writer(std::string_view details) {
  take_until(details, ',');
  const int scale = std::stoi(std::string(take_until(details, ',')));
  const std::int64_t bits = parse_digits(details).value_or(128);
  return [scale, bits](const Array& array, std::int64_t at, std::string& text) {
    if (bits <= 64) {
      append_scaled(
          bits == 32 ? value_at<std::int32_t>(array, at) : value_at<std::int64_t>(array, at), scale,
          text);
      return;
    }
    const auto low = value_at<Int128>(array, at * (bits / 128));
    if (bits == 128 || value_at<Int128>(array, (2 * at) + 1) == (low < 0 ? -1 : 0))
      append_scaled(low, scale, text);
    else
      text += kUnspeakable;
  };
}

/// The digits after the point in seconds, for the units `s`, `m`, `u` and `n`.
int decimals_of(char unit) { return 3 * static_cast<int>(std::string_view("smun").find(unit)); }

std::int64_t ticks_in_second(int decimals) { return std::llround(std::pow(10, decimals)); }

void append_date(std::int64_t days, std::string& text) {
  if (std::abs(days) > kDaysToYear9999) {
    text += kUnspeakable;
    return;
  }
  const Date date = date_of(static_cast<double>(days) * kDay);
  fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:04}-{:02}-{:02}"), date.year, date.month,
                 date.day);
}

void append_clock(std::int64_t ticks, std::int64_t in_second, int decimals, std::string& text) {
  const std::int64_t seconds = ticks / in_second;
  fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600,
                 seconds / 60 % 60, seconds % 60);
  if (ticks % in_second != 0) text += fmt::format(".{:0{}}", ticks % in_second, decimals);
}

/// With any zone, the ticks count from 1970 in UTC. Without, the time is local, as in a file.
WriteCell timestamp_writer(int decimals, bool has_zone) {
  return [=, in_second = ticks_in_second(decimals)](const Array& array, std::int64_t at,
                                                    std::string& text) {
    const std::int64_t in_day = in_second * kSecondsInDay;
    const auto [days, rest] = std::div(value_at<std::int64_t>(array, at), in_day);
    append_date(rest < 0 ? days - 1 : days, text);
    text += 'T';
    append_clock(rest < 0 ? rest + in_day : rest, in_second, decimals, text);
    if (has_zone) text += 'Z';
  };
}

WriteCell time_of_day_writer(int decimals) {
  return [=, in_second = ticks_in_second(decimals)](const Array& array, std::int64_t at,
                                                    std::string& text) {
    append_clock(
        decimals <= 3 ? value_at<std::int32_t>(array, at) : value_at<std::int64_t>(array, at),
        in_second, decimals, text);
  };
}

/// With its unit, since a plain number in a column such as `Timelimit` would be minutes.
WriteCell duration_writer(int decimals) {
  return [decimals](const Array& array, std::int64_t at, std::string& text) {
    append_scaled(value_at<std::int64_t>(array, at), decimals, text);
    text += 's';
  };
}

/// DuckDB's difference of two times. A month has no fixed length.
void write_interval(const Array& array, std::int64_t at, std::string& text) {
  const auto months = value_at<std::int32_t>(array, 4 * at);
  const Int128 days = value_at<std::int32_t>(array, (4 * at) + 1);
  const auto nanos = value_at<std::int64_t>(array, (2 * at) + 1);
  if (months != 0) {
    text += kUnspeakable;
    return;
  }
  append_scaled((days * kSecondsInDay * kNanosInSecond) + nanos, 9, text);
  text += 's';
}

WriteCell time_writer(std::string_view format) {
  if (format.starts_with("ts")) return timestamp_writer(decimals_of(format[2]), format.size() > 4);
  if (format.starts_with("tt")) return time_of_day_writer(decimals_of(format[2]));
  if (format.starts_with("tD")) return duration_writer(decimals_of(format[2]));
  if (format == "tin") return write_interval;
  if (!format.starts_with("td")) return {};
  return [is_in_days = format == "tdD"](const Array& array, std::int64_t at, std::string& text) {
    append_date(is_in_days ? value_at<std::int32_t>(array, at)
                           : value_at<std::int64_t>(array, at) / (1000 * kSecondsInDay),
                text);
  };
}

/// In hexadecimal, since it is mostly a UUID.
WriteCell fixed_bytes_writer(std::int64_t width) {
  return [width](const Array& array, std::int64_t at, std::string& text) {
    for (const char byte : std::string_view(bytes_of(array, 1) + (at * width), width))
      text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  };
}

/// Calls `use` with a zero of the type, if it is a whole number's.
template <typename Use>
WriteCell for_whole_type(std::string_view format, const Use& use) {
  if (format == "c") return use(std::int8_t{});
  if (format == "C") return use(std::uint8_t{});
  if (format == "s") return use(std::int16_t{});
  if (format == "S") return use(std::uint16_t{});
  if (format == "i") return use(std::int32_t{});
  if (format == "I") return use(std::uint32_t{});
  if (format == "l") return use(std::int64_t{});
  if (format == "L") return use(std::uint64_t{});
  return {};
}

WriteCell plain_writer(std::string_view format) {
  if (format == "b") return write_flag;
  if (format == "e") return write_half;
  if (format == "f") return write_number<float>;
  if (format == "g") return write_number<double>;
  if (format == "u" || format == "z") return write_text<std::int32_t>;
  if (format == "U" || format == "Z") return write_text<std::int64_t>;
  if (format == "vu" || format == "vz") return write_text_view;
  if (format == "_pli128") return decimal_writer("38,0");  // Polars's own.
  if (format.starts_with("d:")) return decimal_writer(format.substr(2));
  if (format.starts_with("w:"))
    return fixed_bytes_writer(parse_digits(format.substr(2)).value_or(0));
  if (format.starts_with('t')) return time_writer(format);
  return for_whole_type(format, []<typename T>(T /*zero*/) { return write_number<T>; });
}

WriteCell guarded(WriteCell write) {
  if (!write) return {};
  return [write = std::move(write)](const Array& array, std::int64_t row, std::string& text) {
    const std::int64_t at = array.offset + row;
    if (array.null_count == 0 || array.buffers[0] == nullptr || bit_at(bytes_of(array, 0), at))
      write(array, at, text);
  };
}

WriteCell nullable_writer(std::string_view format) {
  if (format != "n") return guarded(plain_writer(format));
  return [](const Array& /*array*/, std::int64_t /*row*/, std::string& /*text*/) {};
}

WriteCell scalar_writer(const Schema& type) {
  if (type.dictionary == nullptr) return nullable_writer(type.format);
  const WriteCell write_entry = nullable_writer(type.dictionary->format);
  if (!write_entry) return {};
  return guarded(for_whole_type(type.format, [&]<typename Index>(Index /*zero*/) {
    return [write_entry](const Array& array, std::int64_t at, std::string& text) {
      write_entry(*array.dictionary, static_cast<std::int64_t>(value_at<Index>(array, at)), text);
    };
  }));
}

/// Between commas, as a list of nodes or of GPUs is written.
template <typename FirstItem>
WriteCell list_writer(const Schema& type, const FirstItem& first_item) {
  const WriteCell write_item = scalar_writer(*type.children[0]);
  if (!write_item) return {};
  return guarded([=](const Array& array, std::int64_t at, std::string& text) {
    const std::int64_t first = first_item(array, at);
    for (std::int64_t item = first; item < first_item(array, at + 1); ++item) {
      if (item > first) text += ',';
      write_item(*array.children[0], item, text);
    }
  });
}

/// The first child has the row at which each run ends, and the second its value.
WriteCell run_writer(const Schema& type) {
  const WriteCell write_value = scalar_writer(*type.children[1]);
  if (!write_value) return {};
  return for_whole_type(type.children[0]->format, [&]<typename End>(End /*zero*/) {
    return [write_value](const Array& array, std::int64_t row, std::string& text) {
      const Array& ends = *array.children[0];
      const auto has_ended = [&](std::int64_t run) {
        return static_cast<std::int64_t>(value_at<End>(ends, ends.offset + run)) <=
               array.offset + row;
      };
      const auto runs = std::views::iota(std::int64_t{0}, ends.length);
      write_value(*array.children[1], *std::ranges::partition_point(runs, has_ended), text);
    };
  });
}

}  // namespace

WriteCell cell_writer(const Schema& type) {
  const std::string_view format = type.format;
  if (format == "+l") return list_writer(type, &value_at<std::int32_t>);
  if (format == "+L") return list_writer(type, &value_at<std::int64_t>);
  if (format.starts_with("+w:")) {
    const std::int64_t size = parse_digits(format.substr(3)).value_or(0);
    return list_writer(type, [size](const Array& /*array*/, std::int64_t at) { return at * size; });
  }
  if (format == "+r") return run_writer(type);
  return scalar_writer(type);
}

}  // namespace gputally::arrow
