#pragma once

#include <string_view>

#include "base/time.h"

// What a serving process asks of the operating system and its service manager.
namespace baton {

// Raises the limit on open files to the hard limit, since each client takes a descriptor.
void raise_open_file_limit();

// Sends "READY=1" or the like to systemd, if that started this process. It never waits.
void notify_systemd(std::string_view state);

// Ends the process with `status` after `limit`, whatever its threads are doing then.
void exit_within(Duration limit, int status);

}  // namespace baton
