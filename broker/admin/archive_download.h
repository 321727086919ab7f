#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "base/lifetime.h"
#include "broker/admin/download.h"
#include "journal/archive_writer.h"
#include "journal/data_directory.h"

namespace baton::admin {

// A snapshot of the journal, as an archive. It removes the snapshot when it is destroyed.
class ArchiveDownload final : public Download {
 public:
  // `place` is held for as long as the snapshot exists.
  ArchiveDownload(journal::Path snapshot, Handle place)
      : place_(std::move(place)), snapshot_(std::move(snapshot)) {}

  Head open() override { return {"application/x-tar", writer_.emplace(snapshot_.path()).size()}; }

  std::string next_part() override {
    if (!std::filesystem::exists(snapshot_.path()))
      throw Error("the snapshot was given up, because the disk is full");
    return writer_->next_part();
  }

 private:
  const Handle place_;
  const journal::StagedDirectory snapshot_;
  std::optional<journal::ArchiveWriter> writer_;
};

}  // namespace baton::admin
