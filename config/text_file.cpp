#include "config/text_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "base/bytes.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"

namespace baton::config {
namespace {

constexpr std::size_t kMaxTextFileBytes = 4 * kMiB;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::string last_system_error() { return std::generic_category().message(errno); }

std::string from_utf16(std::string bytes, const std::filesystem::path& file) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left != 0) throw UsageError("{}: cannot read it as UTF-16; save it as UTF-8", file.string());
  text.resize(text.size() - out_left);
  return text;
}

bool give_access(int descriptor, const std::filesystem::path& target) {
  struct stat model{};
  if (stat(target.c_str(), &model) == 0)
    return fchown(descriptor, model.st_uid, model.st_gid) == 0 &&
           fchmod(descriptor, model.st_mode & 0777) == 0;
  const bool shared_folder =
      stat(target.parent_path().c_str(), &model) == 0 && (model.st_mode & S_ISGID) != 0;
  return !shared_folder || fchmod(descriptor, 0640) == 0;
}

// Until its folder is synced, a power cut can undo a rename.
bool sync_folder_of(int descriptor, const std::filesystem::path& target) {
  const int folder = open(target.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return syncfs(descriptor) == 0;  // One may be allowed to write to a folder but not to read it.
  const bool synced = fsync(folder) == 0;
  close(folder);
  return synced;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file) {
  const std::unique_ptr<FILE, int (*)(FILE*)> input(std::fopen(file.c_str(), "rbe"), &std::fclose);
  if (!input) throw UsageError("cannot read {}: {}", file.string(), last_system_error());
  std::string text;
  for (std::string block(64 * kKiB, '\0'); std::feof(input.get()) == 0;) {
    text.append(block, 0, std::fread(block.data(), 1, block.size(), input.get()));
    if (std::ferror(input.get()) != 0)
      throw UsageError("cannot read {}: {}", file.string(), last_system_error());
    if (text.size() > kMaxTextFileBytes) throw UsageError("cannot read {}: it is over 4 MiB", file.string());
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(std::move(text), file);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  // An empty file is more likely a failed copy than a wish for no settings, no users or no secret.
  if (trimmed(text).empty()) throw UsageError("{} is empty", file.string());
  return text;
}

std::string read_secret_file(const std::filesystem::path& file) {
  return secret_in(read_text_file(file), file.string());
}

std::string secret_in(std::string_view text, std::string_view source) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string secret(trimmed(text));
  if (secret.find('\n') != std::string::npos) throw UsageError("{} has more than one line", source);
  // An invisible character would make the secret differ from its other copies for no visible reason.
  if (printable(secret) != secret) throw UsageError("{} has a control character, or is not UTF-8", source);
  return secret;
}

void replace_text_file(const std::filesystem::path& file, std::string_view text) {
  const std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(file));
  std::string temporary = target.string() + ".XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) throw Error("cannot write beside {}: {}", file.string(), last_system_error());

  const bool keeps_access = give_access(descriptor, target);
  const bool replaced = keeps_access &&
                        write(descriptor, text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
                        fsync(descriptor) == 0 && std::rename(temporary.c_str(), target.c_str()) == 0;
  const bool durable = replaced && sync_folder_of(descriptor, target);
  const std::string cause = last_system_error();
  close(descriptor);
  if (durable) return;
  if (replaced)
    throw Error("wrote {}, but a power cut may undo that: cannot sync its folder: {}", file.string(), cause);
  unlink(temporary.c_str());
  throw Error("cannot write {}: {}", file.string(), cause);
}

}  // namespace baton::config
