#pragma once

#include <filesystem>

#include "broker/definitions/applier.h"
#include "journal/tables.h"

// The setting definitions_file.
namespace baton {

// Throws a UsageError that names the file and the cause.
definitions::Definitions load_definitions(const std::filesystem::path& file);

// Applies the file unless the journal says that some member has, and calls `done` in any case. Nothing more
// happens once `lifetime` is renewed.
void apply_first_definitions(const std::filesystem::path& file, Tables& tables, queues::Queues& queues,
                             definitions::Applier& applier, Lifetime& lifetime, const Task& done);

}  // namespace baton
