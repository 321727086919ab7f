#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::fuzz {

// `run` must survive any input. It aborts, or lets an exception out, on a finding.
struct Target {
  std::string name;
  void (*run)(std::string_view input);
  std::vector<std::string> seeds;
};

std::vector<Target> all_targets();

std::vector<Target> parser_targets();
std::vector<Target> file_targets();
Target amqp_target();
Target core_codec_target();
Target core_target();
Target gateway_target();
Target admin_target();

// Whether the receiving end takes these bytes for a whole checkpoint.
bool takes_checkpoint(std::string_view stream);

// An input that stands for several frames has a mark between them, which survives mutation better than a
// length.
std::string joined(const std::vector<std::string>& pieces);
std::vector<std::string> pieces_of(std::string_view input);

// An AMQP message with every section.
std::string rich_payload();

}  // namespace baton::fuzz
