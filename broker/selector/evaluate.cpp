#include <algorithm>
#include <cmath>
#include <optional>

#include "broker/selector/expression.h"

namespace baton::selectors {
namespace {

using Value = Selector::Value;

bool is_null(const Value& value) { return std::holds_alternative<std::monostate>(value); }

std::optional<double> as_real(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

template <typename Number>
bool holds(Operation comparison, Number left, Number right) {
  switch (comparison) {
    case Operation::kEqual:
      return left == right;
    case Operation::kNotEqual:
      return left != right;
    case Operation::kLess:
      return left < right;
    case Operation::kLessOrEqual:
      return left <= right;
    case Operation::kGreater:
      return left > right;
    default:
      return left >= right;
  }
}

// Whether `value` is text for which `test` holds, in any of its spellings.
template <typename Test>
bool any_spelling(const Value& value, const Test& test) {
  if (const auto* text = std::get_if<std::string_view>(&value)) return test(*text);
  const auto* spellings = std::get_if<Selector::Spellings>(&value);
  return spellings != nullptr && std::ranges::any_of(spellings->texts, test);
}

bool is_text(const Value& value) {
  return any_spelling(value, [](std::string_view) { return true; });
}

bool same_text(const Value& left, const Value& right) {
  return any_spelling(left, [&](std::string_view a) {
    return any_spelling(right, [&](std::string_view b) { return a == b; });
  });
}

// Every comparison of unlike types is false, <> too.
Value compare(Operation comparison, const Value& left, const Value& right) {
  if (is_null(left) || is_null(right)) return {};
  if (std::holds_alternative<std::int64_t>(left) && std::holds_alternative<std::int64_t>(right))
    return holds(comparison, std::get<std::int64_t>(left), std::get<std::int64_t>(right));
  if (const auto a = as_real(left), b = as_real(right); a && b) return holds(comparison, *a, *b);
  const bool texts = is_text(left) && is_text(right);
  if (!texts && left.index() != right.index()) return false;
  const bool equal = texts ? same_text(left, right) : left == right;
  return comparison == (equal ? Operation::kEqual : Operation::kNotEqual);
}

// Wraps around, as Java does.
Value calculate_whole(char sign, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  if (sign == '+') return static_cast<std::int64_t>(a + b);
  if (sign == '-') return static_cast<std::int64_t>(a - b);
  if (sign == '*') return static_cast<std::int64_t>(a * b);
  if (right == 0) return {};
  // Dividing the lowest long by -1 would trap.
  if (right == -1) return static_cast<std::int64_t>(sign == '/' ? -a : 0);
  return sign == '/' ? left / right : left % right;
}

Value calculate(char sign, const Value& left, const Value& right) {
  if (std::holds_alternative<std::int64_t>(left) && std::holds_alternative<std::int64_t>(right))
    return calculate_whole(sign, std::get<std::int64_t>(left), std::get<std::int64_t>(right));
  const auto a = as_real(left);
  const auto b = as_real(right);
  if (!a || !b) return {};
  if (sign == '+') return *a + *b;
  if (sign == '-') return *a - *b;
  if (sign == '*') return *a * *b;
  return sign == '/' ? *a / *b : std::fmod(*a, *b);
}

// Computes OR if `decisive` is true, and AND if it is false. An operand that is not a boolean counts as
// unknown.
template <typename Operand>
Value connect(bool decisive, std::size_t count, const Operand& operand) {
  Value result = !decisive;
  for (std::size_t i = 0; i < count; ++i) {
    const Value value = operand(i);
    if (value == Value{decisive}) return value;
    if (!std::holds_alternative<bool>(value)) result = {};
  }
  return result;
}

Value test_text(const Expression& test, const Value& value) {
  if (is_null(value)) return {};
  return any_spelling(value, [&](std::string_view text) {
    return test.pattern ? test.pattern->matches(text)
                        : std::binary_search(test.choices.begin(), test.choices.end(), text);
  });
}

}  // namespace

Value evaluate(const Expression& expression, const Selector::Lookup& lookup) {
  const auto operand = [&](std::size_t i) { return evaluate(expression.operands[i], lookup); };
  switch (expression.operation) {
    case Operation::kConstant:
      return expression.constant;
    case Operation::kText:
      return std::string_view(expression.text);
    case Operation::kField:
      return lookup(expression.text);
    case Operation::kOr:
    case Operation::kAnd:
      return connect(expression.operation == Operation::kOr, expression.operands.size(), operand);
    case Operation::kNot: {
      const auto value = operand(0);
      return std::holds_alternative<bool>(value) ? Value{!std::get<bool>(value)} : Value{};
    }
    case Operation::kBetween:
    case Operation::kNotBetween: {
      const bool outside = expression.operation == Operation::kNotBetween;
      const auto low = outside ? Operation::kLess : Operation::kGreaterOrEqual;
      const auto high = outside ? Operation::kGreater : Operation::kLessOrEqual;
      const auto value = operand(0);
      return connect(outside, 2,
                     [&](std::size_t i) { return compare(i == 0 ? low : high, value, operand(i + 1)); });
    }
    case Operation::kIn:
    case Operation::kLike:
      return test_text(expression, operand(0));
    case Operation::kIsNull:
      return is_null(operand(0));
    case Operation::kArithmetic: {
      auto value = operand(0);
      for (std::size_t i = 1; i < expression.operands.size(); ++i)
        value = calculate(expression.text[i - 1], value, operand(i));
      return value;
    }
    default:
      return compare(expression.operation, operand(0), operand(1));
  }
}

}  // namespace baton::selectors
