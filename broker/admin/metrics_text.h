#pragma once

#include <deque>
#include <functional>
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

  // Each of these two begins a metric family. Calls to sample() then add its samples.
  MetricsText& gauge(std::string_view name, std::string_view help) { return begin(name, "gauge", help); }
  MetricsText& counter(std::string_view name, std::string_view help) { return begin(name, "counter", help); }
  template <typename Number>
  MetricsText& sample(Number value, const Labels& labels = {}) {
    return line("", static_cast<double>(value), labels);
  }

  void histogram(std::string_view name, std::string_view help, const Histogram& latencies);

  // Appends complete, formatted families as they are, without the prefix.
  void append(std::string_view families) { text_.append(families); }

  // Defers `part` until write_next_part(), for work that grows with the number of queues. `part` must own
  // what it reads, and write whole families.
  void later(std::function<void(MetricsText&)> part) { parts_.push_back(std::move(part)); }
  // Runs the next deferred part. False if there was none.
  bool write_next_part();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  MetricsText& begin(std::string_view name, std::string_view type, std::string_view help);
  MetricsText& line(std::string_view suffix, double value, const Labels& labels);

  std::string family_;
  std::string text_;
  std::deque<std::function<void(MetricsText&)>> parts_;
};

}  // namespace baton::admin
