#include "broker/queues/format_check.h"

#include <utility>

#include "base/error.h"
#include "broker/message/refused.h"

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

void require_feature_level(FeatureLevel journal, FeatureLevel needed, std::string_view feature) {
  if (journal >= needed) return;
  throw Refused(Refused::Why::kUnsupported,
                "{} needs feature level {}, and the journal is at level {}: upgrade every member, and run "
                "`baton upgrade finish`",
                feature, number(needed), number(journal));
}

}  // namespace baton::queues
