#pragma once

#include <string>
#include <vector>

namespace baton::instance_import {

enum class Verdict { kCarriedOver, kNotNeeded, kUnsupported };

struct Finding {
  Verdict verdict;
  std::string place;    // "broker.xml:12"
  std::string subject;  // "address-setting[#]/expiry-delay"
  std::string note;     // What it became, why it is not needed, or what to do. Never a secret.
};

struct Report {
  std::vector<Finding> findings;
  std::vector<std::string> steps;  // What the operator must do before the first start.
};

}  // namespace baton::instance_import
