#include "quorum/file_quorum.h"

#include <memory>
#include <utility>

#include "journal/files.h"

namespace baton {
namespace {

std::optional<Record> load_record_file(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  const std::string text = journal::read_file(file);
  try {
    return decode_record(text);
  } catch (const Error& error) {
    throw Error("cannot use {}: {}", file.string(), error.what());
  }
}

std::filesystem::path write_beside(const std::filesystem::path& file, const Record& record) {
  auto next = std::filesystem::path(file).concat(".next");
  journal::remove_tree(next);
  journal::write_file(next, encode(record));
  return next;
}

}  // namespace

void FileQuorum::attempt(Task work, Done done) {
  worker_.post(
      [&loop = loop_, work = std::move(work), done = Done(lifetime_.guard(std::move(done)))]() mutable {
        std::string error;
        try {
          work();
        } catch (const std::exception& failure) {
          error = failure.what();
        }
        loop.post([done = std::move(done), error] { done(error); });
      });
}

void FileQuorum::read(std::function<void(QuorumRead)> done) {
  const auto record = std::make_shared<std::optional<Record>>();
  attempt([file = file_, record] { *record = load_record_file(file); },
          [this, record, done = std::move(done)](const std::string& error) {
            if (!error.empty()) return done({std::nullopt, error});
            view_ = QuorumView{*record};
            if (*record && !lock_.empty() && (*record)->lock == lock_) view_->holder = holder_;
            done({view_});
          });
}

void FileQuorum::claim(Claim claim, std::function<void(ClaimResult)> done) {
  const auto unchanged = std::make_shared<bool>(false);
  const Task write = [file = file_, claim, unchanged] {
    *unchanged = load_record_file(file) == claim.expected.record;
    if (*unchanged) journal::move_path(write_beside(file, claim.record), file);
  };
  attempt(write,
          [this, claim = std::move(claim), unchanged, done = std::move(done)](const std::string& error) {
            if (!error.empty()) return done({ClaimOutcome::kUnknown, error});
            if (!*unchanged) return done({ClaimOutcome::kLost, "the record changed meanwhile"});
            lock_ = claim.record.lock;
            holder_ = claim.holder;
            if (on_change_) loop_.post(lifetime_.guard(on_change_));
            done({ClaimOutcome::kWon});
          });
}

void FileQuorum::rehearse(const Record& record, Done done) {
  attempt([file = file_, record] { journal::remove_tree(write_beside(file, record)); }, std::move(done));
}

void FileQuorum::release(const std::string& lock) {
  if (lock == lock_) lock_.clear();
}

}  // namespace baton
