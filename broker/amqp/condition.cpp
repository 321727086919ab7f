#include "broker/amqp/condition.h"

#include "base/text.h"
#include "broker/message/codec.h"

namespace baton::amqp {
namespace {

constexpr std::size_t kLongestDescription = 340;
constexpr std::size_t kLongestWithInfo = 280;

const char* condition_for(Refused::Why why) {
  switch (why) {
    case Refused::Why::kNotFound:
      return condition::kNotFound;
    case Refused::Why::kConflict:
    case Refused::Why::kDuplicate:
      return condition::kResourceLocked;
    case Refused::Why::kLimit:
    case Refused::Why::kTooManyConsumers:
      return condition::kLimitExceeded;
    case Refused::Why::kUnsupported:
      return condition::kNotImplemented;
    case Refused::Why::kForbidden:
      return condition::kUnauthorized;
    case Refused::Why::kMalformed:
      return condition::kDecodeError;
    case Refused::Why::kTooLarge:
      return condition::kMessageTooLarge;
    case Refused::Why::kDeleted:
      return condition::kResourceDeleted;
    case Refused::Why::kNoTransaction:
      return condition::kUnknownTransaction;
    case Refused::Why::kEvicted:
      return condition::kForced;
    case Refused::Why::kInvalid:
      break;
  }
  return condition::kInvalidField;
}

}  // namespace

// It is cut because it may quote a long address, and a refused link keeps its error until it is detached.
Condition::Condition(const Refused& refused)
    : Condition(condition_for(refused.why()), "{}",
                std::string_view(refused.what()).substr(0, kLongestDescription)) {}

Condition Condition::with_info(std::string_view key, std::string_view encoded_value) && {
  info_ = encode::map(encode::symbol(key).append(encoded_value), 2);
  return std::move(*this);
}

std::string Condition::description() const {
  // The cut can split a character, and the outer printable() then escapes the bytes that are left of it.
  return printable(printable(what()).substr(0, info_.empty() ? kLongestDescription : kLongestWithInfo));
}

std::string Condition::encoded() const {
  return encode::described(Descriptor::kError,
                           encode::list({encode::symbol(name_), encode::string(description()),
                                         info_.empty() ? encode::kNull : info_}));
}

}  // namespace baton::amqp
