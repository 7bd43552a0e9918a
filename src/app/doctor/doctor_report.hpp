#pragma once

#include "app/doctor/examination.hpp"
#include "report/document.hpp"

namespace gputally::doctor {

Document document_of(const Examination& examination);

}  // namespace gputally::doctor
