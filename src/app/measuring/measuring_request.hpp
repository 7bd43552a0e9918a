#pragma once

#include <gputally/meter.hpp>

#include "model/notice.hpp"
#include "settings/settings.hpp"

namespace gputally {

/// What every command that measures is told.
struct MeasuringRequest {
  MeterOptions meter;
  SettingsFlags settings;
};

inline Notice notice_of(const Warning& warning) {
  return {.id = warning.id,
          .level = Notice::Level::kWarning,
          .text = warning.text,
          .remedy = warning.remedy};
}

}  // namespace gputally
