#include "core/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/digest.hpp"
#include "core/input_log.hpp"
#include "core/result_version.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace fs = std::filesystem;
namespace {

bool lists(const WrittenList& written, const std::string& name, const std::string& file_digest) {
  const auto [first, last] = written.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second.digest == file_digest; });
}

}  // namespace

std::string Outputs::Folder::path_of(const std::string& name) const { return (fs::path(path) / name).string(); }

std::vector<std::string> Outputs::Folder::stale_names() const {
  std::set<std::string> replaced = {kind};
  for (const auto& [name, file] : written) {
    if (std::ranges::count(fixed_names, name) > 0) replaced.insert(file.kind);
  }
  std::vector<std::string> names;
  for (const auto& [name, file] : written) {
    if (file.kind != no_result && replaced.contains(file.kind) && !drafts.contains(name) &&
        is_plain_file(path_of(name)))
      names.push_back(name);
  }
  return names;
}

WrittenFile Outputs::Folder::entry_for(const Draft& draft) const {
  return {draft.digest, draft.is_apart ? std::string(no_result) : kind};
}

Outputs::Folder& Outputs::folder_at(const std::string& path) {
  std::error_code reported_by_open;
  const fs::path real = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path), reported_by_open) / "";
  const auto [place, is_new] = folders_.try_emplace(reported_by_open ? path : real.string());
  if (is_new) place->second = {.path = path, .written = read_written_list(place->first)};
  return place->second;
}

void Outputs::check(const Folder& folder, const std::string& name, const std::string& new_digest) const {
  const std::string path = folder.path_of(name);
  if (!is_plain_file(path) || is_stream(path)) return;
  if (InputLog::has(path)) {
    throw InputError({path}, "this file is an input of the command, and its output would replace it",
                     "write somewhere else; not even --force replaces an input");
  }
  const bool is_listed = folder.written.contains(name);
  if (force_ || (folder.has_unlisted_result && !is_listed)) return;
  const std::string found = digest_of_file(path);
  if (!found.empty() && (found == new_digest || found == digest("") || lists(folder.written, name, found))) return;
  throw InputError({path},
                   is_listed ? "the file was changed after nodrop wrote it, and would be lost"
                             : "the file exists, and nodrop has no record of writing it",
                   "move it, write somewhere else, or add --force to give it up");
}

void Outputs::check(const std::string& path) { check(folder_at(path_beside(path, "")), file_name(path), ""); }

void Outputs::claim_folder(const std::string& folder, const ResultKind& kind) {
  Folder& claimed = folder_at(folder);
  if (claimed.kind == kind.name) return;
  claimed.kind = kind.name;
  claimed.fixed_names = kind.files;
  if (!kind.files.empty()) {
    const std::string first = claimed.path_of(kind.files.front());
    refuse_newer_results(first);
    claimed.has_unlisted_result = !kind.opening.empty() && !claimed.written.contains(kind.files.front()) &&
                                  opening_of(first).starts_with(kind.opening);
  }
  if (claimed.has_unlisted_result) {
    for (const std::string& name : kind.files) check(claimed, name, "");
  }
  for (const std::string& name : claimed.stale_names()) check(claimed, name, "");
}

Outputs::Draft& Outputs::add_draft(const std::string& path) {
  if (is_stream(path)) return drafts_.emplace_back(path);
  Folder& folder = folder_at(path_beside(path, ""));
  if (folder.drafts.contains(file_name(path)))
    throw InputError({path}, "two of the command's files would have this name", "give one of them another");
  Draft& draft = drafts_.emplace_back(path);
  folder.drafts[file_name(path)] = &draft;
  return draft;
}

OutputFile& Outputs::open(const std::string& path) {
  check(path);
  return add_draft(path).file;
}

void Outputs::write(const std::string& path, std::string_view bytes) {
  check(folder_at(path_beside(path, "")), file_name(path), digest(bytes));
  OutputFile& file = add_draft(path).file;
  file.write(bytes);
  file.finish();  // an export may have more files than a process can hold open
}

void Outputs::write_apart(const std::string& path, std::string_view bytes) {
  write(path, bytes);
  drafts_.back().is_apart = true;
}

Finding Outputs::set_aside(const Folder& folder) {
  std::string aside = folder.path_of("earlier");
  for (int number = 2; file_exists(aside); ++number) aside = folder.path_of(fmt::format("earlier-{}", number));
  fs::create_directory(aside);
  std::set<std::string> names(folder.fixed_names.begin(), folder.fixed_names.end());
  for (const auto& [name, draft] : folder.drafts) names.insert(name);
  for (const std::string& name : names) {
    if (is_plain_file(folder.path_of(name)) && !folder.written.contains(name))
      fs::rename(folder.path_of(name), fs::path(aside) / name);
  }
  return {Severity::note, "earlier-result",
          fmt::format("The folder held a result of which nodrop has no record. It is now in {}.", aside)};
}

void Outputs::replace_files(Folder& folder) {
  for (const std::string& name : folder.stale_names()) fs::remove(folder.path_of(name));
  for (const auto& [name, draft] : folder.drafts) draft->file.commit();
  std::erase_if(folder.written, [&](const auto& entry) {
    return folder.drafts.contains(entry.first) || !file_exists(folder.path_of(entry.first));
  });
  for (const auto& [name, draft] : folder.drafts) folder.written.emplace(name, folder.entry_for(*draft));
}

std::vector<Finding> Outputs::commit() {
  for (Draft& draft : drafts_) draft.file.finish();
  std::erase_if(folders_, [](const auto& entry) { return entry.second.drafts.empty(); });

  // A run may have taken hours, in which anything can have happened to the files.
  std::deque<FolderLock> locks;
  for (auto& [real_path, folder] : folders_) {
    locks.emplace_back(real_path);
    folder.written = read_written_list(real_path);
    for (const std::string& name : folder.stale_names()) check(folder, name, "");
    for (const auto& [name, draft] : folder.drafts) {
      draft->digest = digest_of_file(draft->file.draft_path());
      check(folder, name, draft->digest);
    }
  }

  // With both versions listed, a process that dies among the renamings leaves nothing that the next one must refuse.
  for (const auto& [real_path, folder] : folders_) {
    WrittenList both = folder.written;
    for (const auto& [name, draft] : folder.drafts) both.emplace(name, folder.entry_for(*draft));
    write_written_list(real_path, both);
  }
  std::vector<Finding> notes;
  for (auto& [real_path, folder] : folders_) {
    if (folder.has_unlisted_result) notes.push_back(set_aside(folder));
    replace_files(folder);
    write_written_list(real_path, folder.written);
  }
  return notes;
}

}  // namespace nodrop
