#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "broker/selector/expression.h"
#include "broker/selector/tokens.h"

namespace baton::selectors {
namespace {

// An expression's type, as far as parsing can tell. A field may have any type.
enum class Type { kAny, kCondition, kNumber, kText };

Type type_of(const Expression& expression) {
  switch (expression.operation) {
    case Operation::kConstant:
      if (std::holds_alternative<std::monostate>(expression.constant)) return Type::kAny;
      return std::holds_alternative<bool>(expression.constant) ? Type::kCondition : Type::kNumber;
    case Operation::kText:
      return Type::kText;
    case Operation::kField:
      return Type::kAny;
    case Operation::kArithmetic:
      return Type::kNumber;
    default:
      return Type::kCondition;
  }
}

const char* name_of(Type type) {
  if (type == Type::kCondition) return "a condition";
  return type == Type::kNumber ? "a number" : "a string";
}

template <typename Number, typename... Base>
std::optional<Number> read_whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Reads a number in Java's syntax. It takes the sign too, because the lowest long has no positive
// counterpart.
std::optional<Selector::Value> number_from(std::string_view text, bool negative) {
  const auto strip = [&](std::string_view suffixes) {
    if (suffixes.find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  };
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (!hex && text.find_first_of(".eEfFdD") != std::string_view::npos) {
    const bool single = text.back() == 'f' || text.back() == 'F';
    strip("fFdD");
    const auto real = single ? std::optional<double>(read_whole<float>(text)) : read_whole<double>(text);
    if (!real) return std::nullopt;
    return negative ? -*real : *real;
  }
  strip("lL");
  const int base = hex ? 16 : text.starts_with('0') ? 8 : 10;
  const auto whole = read_whole<std::uint64_t>(text.substr(hex ? 2 : 0), base);
  const auto most = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0);
  if (!whole || (base == 10 && *whole > most)) return std::nullopt;
  return static_cast<std::int64_t>(negative ? -*whole : *whole);
}

template <typename... Operands>
Expression node(Operation operation, Operands... operands) {
  Expression expression{operation};
  (expression.operands.push_back(std::move(operands)), ...);
  return expression;
}

Expression constant(Selector::Value value) { return {.constant = value}; }

Expression negated_if(bool negate, Expression expression) {
  if (negate) return node(Operation::kNot, std::move(expression));
  return expression;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Expression selector() {
    if (next().kind == Token::Kind::kEnd) return constant(true);
    auto expression = disjunction();
    if (next().kind != Token::Kind::kEnd) expected("an operator or the end");
    check(expression, Type::kCondition, 0);
    return expression;
  }

 private:
  using Rule = Expression (Parser::*)();

  [[nodiscard]] const Token& next() const { return tokens_[position_]; }

  bool take(std::string_view word) {
    const bool found =
        (next().kind == Token::Kind::kKeyword || next().kind == Token::Kind::kSymbol) && next().text == word;
    if (found) ++position_;
    return found;
  }

  void require(std::string_view word) {
    if (!take(word)) expected(word);
  }

  std::string require_text() {
    if (next().kind != Token::Kind::kText) expected("a string in single quotes");
    return tokens_[position_++].text;
  }

  [[noreturn]] void expected(std::string_view what) const {
    const auto found = next().kind == Token::Kind::kEnd ? "the end" : printable(next().text.substr(0, 40));
    refuse(next().offset, fmt::format("expected {}, found {}", what, found));
  }

  static void check(const Expression& expression, Type wanted, std::size_t offset) {
    const auto type = type_of(expression);
    if (type != wanted && type != Type::kAny)
      refuse(offset, fmt::format("expected {}, found {}", name_of(wanted), name_of(type)));
  }

  Expression typed(Rule rule, Type wanted) {
    const auto offset = next().offset;
    auto expression = (this->*rule)();
    check(expression, wanted, offset);
    return expression;
  }

  Expression nested(Rule rule, Type wanted) {
    if (++nesting_ > Selector::kMaxNesting)
      refuse(next().offset, fmt::format("nested more than {} deep", Selector::kMaxNesting));
    auto expression = wanted == Type::kAny ? (this->*rule)() : typed(rule, wanted);
    --nesting_;
    return expression;
  }

  // operand (joint operand)*
  Expression run(Rule operand, Operation operation, std::initializer_list<std::string_view> joints) {
    const auto offset = next().offset;
    const auto wanted = operation == Operation::kArithmetic ? Type::kNumber : Type::kCondition;
    auto whole = node(operation, (this->*operand)());
    while (std::any_of(joints.begin(), joints.end(), [&](auto joint) { return take(joint); })) {
      if (operation == Operation::kArithmetic) whole.text += tokens_[position_ - 1].text;
      whole.operands.push_back(typed(operand, wanted));
    }
    if (whole.operands.size() == 1) return std::move(whole.operands.front());
    check(whole.operands.front(), wanted, offset);
    return whole;
  }

  Expression disjunction() { return run(&Parser::conjunction, Operation::kOr, {"OR"}); }
  Expression conjunction() { return run(&Parser::negation, Operation::kAnd, {"AND"}); }
  Expression sum() { return run(&Parser::product, Operation::kArithmetic, {"+", "-"}); }
  Expression product() { return run(&Parser::signed_value, Operation::kArithmetic, {"*", "/", "%"}); }

  Expression negation() {
    return take("NOT") ? node(Operation::kNot, nested(&Parser::negation, Type::kCondition)) : comparison();
  }

  Expression comparison() {
    static constexpr std::array<std::pair<std::string_view, Operation>, 4> kOrders{{
        {"<", Operation::kLess},
        {"<=", Operation::kLessOrEqual},
        {">", Operation::kGreater},
        {">=", Operation::kGreaterOrEqual},
    }};
    const auto offset = next().offset;
    auto left = sum();
    if (take("=")) return node(Operation::kEqual, std::move(left), sum());
    if (take("<>")) return node(Operation::kNotEqual, std::move(left), sum());
    for (const auto& [symbol, operation] : kOrders) {
      if (!take(symbol)) continue;
      check(left, Type::kNumber, offset);
      return node(operation, std::move(left), typed(&Parser::sum, Type::kNumber));
    }
    if (take("IS")) {
      const bool negate = take("NOT");
      require("NULL");
      return negated_if(negate, node(Operation::kIsNull, std::move(left)));
    }
    const bool negate = take("NOT");
    if (take("BETWEEN")) {
      check(left, Type::kNumber, offset);
      auto low = typed(&Parser::sum, Type::kNumber);
      require("AND");
      return node(negate ? Operation::kNotBetween : Operation::kBetween, std::move(left), std::move(low),
                  typed(&Parser::sum, Type::kNumber));
    }
    if (const bool list = take("IN"); list || take("LIKE")) {
      check(left, Type::kText, offset);
      return negated_if(negate, list ? in(std::move(left)) : like(std::move(left)));
    }
    if (negate) expected("BETWEEN, IN or LIKE");
    return left;
  }

  Expression in(Expression left) {
    auto expression = node(Operation::kIn, std::move(left));
    require("(");
    do {
      expression.choices.push_back(require_text());
    } while (take(","));
    require(")");
    std::sort(expression.choices.begin(), expression.choices.end());
    return expression;
  }

  Expression like(Expression left) {
    const auto offset = next().offset;
    if (++patterns_ > Selector::kMaxPatterns)
      refuse(offset, fmt::format("more than {} LIKE patterns", Selector::kMaxPatterns));
    const auto pattern = require_text();
    std::string escape;
    if (take("ESCAPE")) {
      const auto escape_offset = next().offset;
      escape = require_text();
      std::string_view rest = escape;
      if (rest.empty() || take_character(rest) != escape) refuse(escape_offset, "ESCAPE takes one character");
    }
    auto expression = node(Operation::kLike, std::move(left));
    try {
      expression.pattern = std::make_shared<LikePattern>(pattern, escape);
    } catch (const Error& error) {
      refuse(offset, error.what());
    }
    return expression;
  }

  Expression signed_value() {
    const bool negative = take("-");
    if (!negative && !take("+")) return value();
    if (next().kind == Token::Kind::kNumber) return number(negative);
    auto expression = node(Operation::kArithmetic, constant(std::int64_t{negative ? -1 : 1}),
                           nested(&Parser::signed_value, Type::kNumber));
    expression.text = "*";
    return expression;
  }

  Expression number(bool negative) {
    const auto parsed = number_from(next().text, negative);
    if (!parsed) expected("a number within the range of a long or a double");
    ++position_;
    return constant(*parsed);
  }

  Expression value() {
    if (next().kind == Token::Kind::kNumber) return number(false);
    if (next().kind == Token::Kind::kText) return {.operation = Operation::kText, .text = require_text()};
    if (next().kind == Token::Kind::kName)
      return {.operation = Operation::kField, .text = tokens_[position_++].text};
    if (take("TRUE")) return constant(true);
    if (take("FALSE")) return constant(false);
    if (take("NULL")) return constant({});
    if (!take("(")) expected("a name or a value");
    auto inner = nested(&Parser::disjunction, Type::kAny);
    require(")");
    return inner;
  }

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  std::size_t nesting_ = 0;
  std::size_t patterns_ = 0;
};

}  // namespace

Expression parse(std::string_view text) {
  if (text.size() > Selector::kMaxBytes)
    throw Error("invalid selector: it has {} bytes, and the limit is {}", text.size(), Selector::kMaxBytes);
  return Parser(text).selector();
}

}  // namespace baton::selectors
