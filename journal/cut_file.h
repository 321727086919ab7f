#pragma once

#include <functional>

#include "journal/data_directory.h"
#include "journal/database.h"
#include "journal/entry.h"

// The entries that were cut from a log, with their values, in a directory under saved/.
namespace baton::journal {

// Saves the entries after `after`, up to `up_to`, and returns where.
Path save_cut(DataDirectory& directory, const Database& database, LogIndex after, LogIndex up_to);

void visit_cut(const Path& saved, const std::function<void(const Entry&)>& visit);

}  // namespace baton::journal
