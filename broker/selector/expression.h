#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/selector/like_pattern.h"
#include "broker/selector/selector.h"

namespace baton::selectors {

enum class Operation {
  kConstant,
  kText,
  kField,
  kOr,
  kAnd,
  kNot,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kBetween,
  kNotBetween,
  kIn,
  kLike,
  kIsNull,
  kArithmetic,
};

// A run such as `a OR b OR c` or `a + b - c` is one node, so only nesting makes the tree deep.
struct Expression {
  Operation operation = Operation::kConstant;
  std::vector<Expression> operands;
  Selector::Value constant;  // Never text.
  // The text, the field's name, or for arithmetic the sign before each operand after the first.
  std::string text;
  std::vector<std::string> choices;  // Of IN, sorted.
  std::shared_ptr<const LikePattern> pattern;
};

// Throws an Error.
Expression parse(std::string_view text);

// NULL also stands for SQL's "unknown".
Selector::Value evaluate(const Expression& expression, const Selector::Lookup& lookup);

}  // namespace baton::selectors
