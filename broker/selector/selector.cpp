#include "broker/selector/selector.h"

#include "broker/selector/expression.h"

namespace baton {

struct Selector::Parsed {
  selectors::Expression expression;
  std::string text;
};

Selector::Selector(std::string_view text)
    : parsed_(std::make_shared<Parsed>(Parsed{selectors::parse(text), std::string(text)})) {}

bool Selector::matches(const Lookup& lookup) const {
  return selectors::evaluate(parsed_->expression, lookup) == Value{true};
}

const std::string& Selector::text() const { return parsed_->text; }

}  // namespace baton
