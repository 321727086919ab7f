#pragma once

#include "config/settings.h"

namespace baton {

// Runs a member until SIGTERM or SIGINT. If it cannot start, it throws: a UsageError for the users file or a
// certificate, and otherwise an Error. Every port is taken before the data directory is touched.
void serve(const config::Settings& settings);

}  // namespace baton
