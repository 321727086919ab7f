#pragma once

#include <vector>

#include "broker/queues/components.h"

namespace baton::queues {

// Rebuilds the catalog and the context from the rows of Table::kState that a member reads when it goes live,
// and resumes the removals that the last live member left unfinished. Throws an Error if a row is damaged or
// of a newer feature level.
void restore(const std::vector<Row>& rows, Components& components);

}  // namespace baton::queues
