#pragma once

#include <vector>

#include "base/address.h"

namespace baton::faults {

// Does to the real queues what a faulty broker would, without a word in the history: it loses a message, a
// diverted copy and a last value, and stores a message twice. A run that then passes has a blind checker.
void plant_errors(const std::vector<Address>& brokers);

}  // namespace baton::faults
