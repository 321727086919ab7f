#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/admin/json.h"
#include "cli/command.h"

// Everything here makes its text printable, so users' names and bodies may be passed as they are.
namespace baton::cli {

// One line on standard output, flushed.
void print_line(std::string_view line = {});
// One line on standard error.
void print_note(std::string_view line);

// Aligned columns under `headings`. Columns of numbers are aligned to the right.
void print_table(const std::vector<std::string>& headings, const std::vector<std::vector<std::string>>& rows);
// One "label  value" line for each field whose value is not empty.
void print_fields(const std::vector<std::pair<std::string, std::string>>& fields);

// A JSON value for people: a string without its quotes, yes or no, "-" for null, a list with commas.
std::string shown(const Json& value);
// A number of seconds as "2.5 s" or "3 min", and null as "-".
std::string shown_seconds(const Json& seconds);
// The body of a message in JSON, marked if it is hexadecimal or cut short.
std::string shown_body(const Json& message);
// "1 message", "2 messages"
std::string messages_text(std::uint64_t count);

// Prints `answer` if --json was given, and otherwise calls `for_people`.
void report(const Arguments& arguments, const Json& answer, const std::function<void()>& for_people);

// Returns if --yes was given or the user agrees. Otherwise it throws: an Error after a "no", and a UsageError
// that names --yes if there is no answer to read.
void confirm(const Arguments& arguments, std::string_view question);

}  // namespace baton::cli
