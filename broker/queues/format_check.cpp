#include "broker/queues/format_check.h"

#include <utility>

#include "base/error.h"

namespace baton::queues {

HeaderRow read_header(std::string_view value) {
  const auto header = HeaderRow::decode(value);
  if (!header) throw Error("the journal's row {} about its queues is damaged", HeaderRow::kKey);
  if (header->level > kHighestFeatureLevel) {
    throw Error("the journal is at feature level {}, but this Baton reads only up to level {}: upgrade it",
                number(header->level), number(kHighestFeatureLevel));
  }
  return *header;
}

void check_format(Tables& tables, Done done) {
  tables.get(Table::kState, {std::string(HeaderRow::kKey)},
             [done = std::move(done)](const Tables::Values& rows) {
               try {
                 if (rows.front()) read_header(*rows.front());
               } catch (const Error& error) {
                 return done(error.what());
               }
               done("");
             });
}

}  // namespace baton::queues
