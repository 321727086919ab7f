#pragma once

#include <cstdint>

#include "journal/files.h"

// The reserve is a file in the data directory that holds nothing but allocated blocks. A write that finds the
// disk full takes its room from there, so a journal opens and drains on a disk that something else has
// filled. These functions may be called from any thread, and never fail.
namespace baton::journal {

Path reserve_path(const Path& data_dir);
// What the file holds now.
std::uint64_t reserve_held(const Path& data_dir);
// It stays smaller if the disk has no room.
void resize_reserve(const Path& data_dir, std::uint64_t bytes);
// Frees at least `bytes`, or all that is left, of the reserve of the data directory that `path` lies in.
// False if nothing was left.
bool draw_on_reserve(const Path& path, std::uint64_t bytes);

}  // namespace baton::journal
