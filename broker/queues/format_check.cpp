#include "broker/queues/format_check.h"

#include <fmt/core.h>

#include <utility>

#include "broker/queues/stored.h"

namespace baton::queues {

std::string format_error(std::string_view header) {
  const std::uint64_t format = ByteReader(header).varint();
  if (format == kStoredFormat) return "";
  return fmt::format("the journal's queues are in format {}, but this Baton knows only format {}: upgrade it",
                     format, kStoredFormat);
}

void check_format(Tables& tables, Done done) {
  tables.get(Table::kState, {state_key(StateRow::kHeader)},
             [done = std::move(done)](const Tables::Values& header) {
               done(header.front() ? format_error(*header.front()) : "");
             });
}

}  // namespace baton::queues
