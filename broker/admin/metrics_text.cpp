#include "broker/admin/metrics_text.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <iterator>

#include "base/bytes.h"
#include "base/text.h"

namespace baton::admin {
namespace {

// Backslashes are doubled before the text is made printable, so that two names never share a label.
std::string label_value(std::string_view text) {
  return backslashed(printable(backslashed(text, "\\")), "\\\"");
}

}  // namespace

MetricsText::Labels::Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels) {
  for (const auto& [label, value] : labels)
    text += fmt::format("{}{}=\"{}\"", text.empty() ? '{' : ',', label, label_value(value));
  if (!text.empty()) text += '}';
}

bool MetricsText::write_next_part() {
  if (parts_.empty()) return false;
  parts_.front()(*this);
  parts_.pop_front();
  return true;
}

MetricsText& MetricsText::begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = fmt::format("baton_{}", name);
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
  return *this;
}

MetricsText& MetricsText::line(std::string_view suffix, double value, const Labels& labels) {
  // With many queues the text takes megabytes, so reserve room in large steps to avoid copying it repeatedly.
  if (text_.capacity() - text_.size() < kKiB) text_.reserve(8 * text_.capacity());
  text_.append(family_).append(suffix).append(labels.text) += ' ';
  // Most values are whole numbers, which are several times quicker to format as integers.
  if (value >= 0 && value < 0x1p53 && value == std::floor(value)) {
    const fmt::format_int digits(static_cast<std::uint64_t>(value));
    text_.append(digits.data(), digits.size());
  } else {
    text_ += fmt::to_string(value);
  }
  text_ += '\n';
  return *this;
}

void MetricsText::histogram(std::string_view name, std::string_view help, const Histogram& latencies) {
  begin(name, "histogram", help);
  double total = 0;
  for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
    total += static_cast<double>(latencies.counts.at(i));
    const bool last = i == Histogram::kBoundsSeconds.size();
    line("_bucket", total, {{"le", last ? "+Inf" : fmt::format("{}", Histogram::kBoundsSeconds.at(i))}});
  }
  line("_sum", latencies.sum_seconds, {});
  line("_count", total, {});
}

}  // namespace baton::admin
