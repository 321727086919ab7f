#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "journal/body_files.h"
#include "journal/database.h"

// How rows refer to body files. A large message's row in Family::kMessages holds only a pointer, and never
// changes. The pointer is the key of a row in Family::kState, which says where the body is now.
namespace baton::journal {

struct Body {
  std::string index_key;
  std::string message_key;
  BodyFile file;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;

  // The value of its index row.
  [[nodiscard]] std::string encode() const;
};

// Whether a value, which `rest` continues, is a pointer. A message that would look like one must go to a body
// file itself.
bool is_body_pointer(std::string_view value, std::string_view rest = {});

// Appends `head` and `rest` to the open body file, and adds both rows to the batch.
void put_body(Database& database, Database::Batch& batch, std::string_view key, std::string_view head,
              std::string_view rest);
// The value for which the pointer stands. Empty if the message has been removed since the pointer was read.
std::optional<std::string> read_body(const Database& database, std::string_view key,
                                     std::string_view pointer);

// The bodies of that number, whichever serial has them, from the last to the first. False ends it.
void visit_bodies(const Database& database, std::uint64_t number,
                  const std::function<bool(const Body&)>& visit);
// Whether its message is still there.
bool is_live(const Database& database, const Body& body);

// Throws Damaged if a file is missing or too short. It reads no body.
void check_body_files(const Database& database);
// Reads every body, and throws Damaged if one fails its checksum.
void verify_bodies(const Database& database, const Cancel& cancel);

}  // namespace baton::journal
