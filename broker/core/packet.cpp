#include "broker/core/packet.h"

namespace baton::core {
namespace {

Code code_for(Refused::Why why) {
  switch (why) {
    case Refused::Why::kNotFound:
    case Refused::Why::kDeleted:
      return Code::kNoQueue;
    case Refused::Why::kConflict:
    case Refused::Why::kNoTransaction:
      return Code::kIllegalState;
    case Refused::Why::kUnsupported:
      return Code::kUnsupported;
    case Refused::Why::kForbidden:
      return Code::kSecurity;
    case Refused::Why::kDuplicate:
      return Code::kDuplicateId;
    case Refused::Why::kTooManyConsumers:
      return Code::kTooManyConsumers;
    case Refused::Why::kInvalid:
    case Refused::Why::kLimit:
    case Refused::Why::kMalformed:
    case Refused::Why::kTooLarge:
    case Refused::Why::kEvicted:
      break;
  }
  return Code::kOther;
}

}  // namespace

Exception::Exception(const Refused& refused) : Exception(code_for(refused.why()), "{}", refused.what()) {}

}  // namespace baton::core
