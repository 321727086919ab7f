#include "broker/admin/metrics_text.h"

#include <fmt/format.h>

#include <iterator>

#include "base/text.h"

namespace baton::admin {
namespace {

// Backslashes are doubled before the text is made printable, so that two names never share a label.
std::string label_value(std::string_view text) {
  return backslashed(printable(backslashed(text, "\\")), "\\\"");
}

}  // namespace

MetricsText& MetricsText::begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = fmt::format("baton_{}", name);
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
  return *this;
}

MetricsText& MetricsText::line(std::string_view suffix, double value, Labels labels) {
  text_.append(family_).append(suffix);
  char before = '{';
  for (const auto& [label, text] : labels)
    fmt::format_to(std::back_inserter(text_), "{}{}=\"{}\"", std::exchange(before, ','), label,
                   label_value(text));
  fmt::format_to(std::back_inserter(text_), "{} {}\n", labels.size() == 0 ? "" : "}", value);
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
