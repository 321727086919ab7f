#pragma once

#include <functional>
#include <optional>
#include <string>

#include "journal/files.h"

namespace baton::journal {

// Waits for the next bytes of an archive. Empty at the end of the input.
using ArchiveInput = std::function<std::string()>;

// Reads an archive to the end of its input, trusting none of it, and throws an Error unless it is whole and
// fits its checksums. With `unpack_into`, an empty directory, it writes and syncs the journal's files there.
void read_archive(const ArchiveInput& input, const std::optional<Path>& unpack_into = std::nullopt);

}  // namespace baton::journal
