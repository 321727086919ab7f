#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/address.h"
#include "import/instance/element.h"

namespace baton::instance_import {

// The URL of an acceptor or connector: tcp://host:port?name=value;name=value.
struct Transport {
  Address address;
  std::map<std::string, std::string> options;
  std::set<std::string> taken;

  // Nothing for vm://, which has no socket.
  static std::optional<Transport> parse(const Element& element);
  // An option's value, or "". The report lists the options that were never taken.
  std::string take(const std::string& option);
};

}  // namespace baton::instance_import
