#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

// Java's own file formats. A malformed file is a UsageError with its line.
namespace baton::instance_import {

struct Property {
  std::string value;
  std::string place;
};
std::map<std::string, Property> read_properties(const std::filesystem::path& file);

// One entry of a JAAS login.config.
struct LoginModule {
  std::string domain;
  std::string type;  // The class, without its package.
  std::string flag;  // Such as "sufficient", in lower case.
  std::map<std::string, std::string> options;
  std::string place;
};
std::vector<LoginModule> read_login_config(const std::filesystem::path& file);

// The -Dname=value options in a start script. Those whose value needs a shell are left out.
std::map<std::string, std::string> read_system_properties(const std::filesystem::path& file);

}  // namespace baton::instance_import
