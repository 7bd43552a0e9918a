#include "formats/samples/sample_reader.hpp"

#include <initializer_list>

#include "formats/recording/recording_reader.hpp"
#include "formats/samples/tables/table_formats.hpp"
#include "formats/samples/texts/texts.hpp"

namespace gputally {

const SampleFormat* find_sample_format(SampleSource& source, const ReadOptions& options) {
  // The first that recognises the source wins.
  for (const SampleFormat* format : {&kRecordings, &kDmonLog, &kExporterScrapes,
                                     &kPrometheusReplies, &kWideTables, &kRowTables}) {
    if (format->recognise(source, options)) return format;
  }
  return nullptr;
}

}  // namespace gputally
