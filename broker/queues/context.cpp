#include "broker/queues/context.h"

#include "broker/message/refused.h"

namespace baton::queues {

Filter Context::filter_for(const std::string& selector) const {
  if (selector.empty()) return nullptr;
  try {
    return compile(selector);
  } catch (const Error& error) {
    throw Refused(Refused::Why::kInvalid, "{}", error.what());
  }
}

}  // namespace baton::queues
