#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "base/histogram.h"

namespace baton::admin {

// Writes Prometheus's text format. Names get the prefix "baton_".
class MetricsText {
 public:
  // A sample's labels, escaped once for all the families that use them. Values may be any bytes.
  struct Labels {
    Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels);
    std::string text;
  };

  // Both begin a family, whose samples follow.
  MetricsText& gauge(std::string_view name, std::string_view help) { return begin(name, "gauge", help); }
  MetricsText& counter(std::string_view name, std::string_view help) { return begin(name, "counter", help); }
  template <typename Number>
  MetricsText& sample(Number value, const Labels& labels = {}) {
    return line("", static_cast<double>(value), labels);
  }

  void histogram(std::string_view name, std::string_view help, const Histogram& latencies);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  MetricsText& begin(std::string_view name, std::string_view type, std::string_view help);
  MetricsText& line(std::string_view suffix, double value, const Labels& labels);

  std::string family_;
  std::string text_;
};

}  // namespace baton::admin
