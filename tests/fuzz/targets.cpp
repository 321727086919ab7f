#include "tests/fuzz/targets.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/log.h"
#include "client/message.h"

namespace baton::fuzz {
namespace {

constexpr std::string_view kPieceMark = "\xfe\xed\xfa\xce";

void (*chosen_run)(std::string_view) = nullptr;

}  // namespace

std::vector<Target> all_targets() {
  std::vector<Target> targets = parser_targets();
  targets.insert(targets.end(),
                 {amqp_target(), core_codec_target(), core_target(), gateway_target(), admin_target()});
  for (const Target& target : file_targets()) targets.push_back(target);
  return targets;
}

std::string joined(const std::vector<std::string>& pieces) {
  return fmt::to_string(fmt::join(pieces, kPieceMark));
}

std::vector<std::string> pieces_of(std::string_view input) {
  std::vector<std::string> pieces;
  for (auto end = input.find(kPieceMark); end != std::string_view::npos; end = input.find(kPieceMark)) {
    pieces.emplace_back(input.substr(0, end));
    input.remove_prefix(end + kPieceMark.size());
  }
  pieces.emplace_back(input);
  return pieces;
}

std::string rich_payload() {
  return client::Message{
      .body = "body",
      .id = "id",
      .correlation_id = "c",
      .to = "q",
      .reply_to = "r",
      .subject = "s",
      .group_id = "g",
      .priority = 7,
      .time_to_live = 5s,
      .properties = {{"color", "red"}, {"n", std::int64_t{5}}, {"f", 0.5}, {client::kDuplicateId, "d"}},
      .annotations = {{"x-opt-delivery-delay", std::int64_t{20}}}}
      .encode();
}

}  // namespace baton::fuzz

// libFuzzer's entry points. $FUZZ_TARGET names the target, whose seeds are added to the folder $FUZZ_CORPUS.
// Without it, the targets are listed.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  baton::log::set_level(baton::log::Level::kOff);
  const char* name = secure_getenv("FUZZ_TARGET");
  const char* corpus = secure_getenv("FUZZ_CORPUS");
  for (const auto& target : baton::fuzz::all_targets()) {
    if (name == nullptr) fmt::print("{}\n", target.name);
    if (name == nullptr || name != target.name) continue;
    baton::fuzz::chosen_run = target.run;
    for (std::size_t i = 0; corpus != nullptr && i < target.seeds.size(); ++i)
      std::ofstream(std::filesystem::path(corpus) / fmt::format("seed-{}", i), std::ios::binary)
          << target.seeds[i];
    return 0;
  }
  if (name != nullptr) fmt::print(stderr, "There is no fuzz target named {}\n", name);
  std::fflush(stdout);
  std::_Exit(name == nullptr ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  baton::fuzz::chosen_run({reinterpret_cast<const char*>(data), size});
  return 0;
}
