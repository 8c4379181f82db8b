#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"
#include "core/written_list.hpp"

namespace nodrop {

// A set of files that belong together in a folder, such as a run's.
struct ResultKind {
  std::string name;                // one word
  std::vector<std::string> files;  // those whose names are fixed, if any

  // How the first of them begins, without white space. It marks a result that is in no list of written files, as those
  // of version 1.0 are. Nothing shows whether that was edited, so it is moved into the subfolder `earlier`.
  std::string opening;
};

// The files that one command writes for the user, under the one rule: replace only what nodrop wrote and nobody has
// edited, and never a file that an InputLog has seen. Anything else is an InputError, unless it is forced.
// Nothing changes before commit().
class Outputs {
 public:
  explicit Outputs(bool force) : force_(force) {}

  // Refuses now what commit() would, so that a bad path does not cost a long run.
  void check(const std::string& path);

  // What is written into this folder takes the place of the earlier result of that kind, whose other files go. So
  // does a result of another kind that shares a fixed name with it.
  void claim_folder(const std::string& folder, const ResultKind& kind);

  OutputFile& open(const std::string& path);
  void write(const std::string& path, std::string_view bytes);

  // For a file that the user named. Even in a claimed folder it is no part of the result, so the next one leaves it.
  void write_apart(const std::string& path, std::string_view bytes);

  // All files appear, or none. Returns notes for the user.
  std::vector<Finding> commit();

 private:
  static constexpr std::string_view no_result = "file";  // the kind of a file that stands alone

  struct Draft {
    explicit Draft(const std::string& place) : path(place), file(place) {}

    std::string path;
    OutputFile file;
    std::string digest;
    bool is_apart = false;
  };
  struct Folder {
    std::string path;  // as the user gave it
    WrittenList written;
    std::string kind{no_result};
    bool has_unlisted_result = false;
    std::vector<std::string> fixed_names;  // of the kind
    std::map<std::string, Draft*> drafts;  // by name

    std::string path_of(const std::string& name) const;
    std::vector<std::string> stale_names() const;
    WrittenFile entry_for(const Draft& draft) const;
  };

  Folder& folder_at(const std::string& path);
  Draft& add_draft(const std::string& path);
  void check(const Folder& folder, const std::string& name, const std::string& new_digest) const;
  static Finding set_aside(const Folder& folder);
  static void replace_files(Folder& folder);

  bool force_;
  std::map<std::string, Folder> folders_;  // by their real paths
  std::deque<Draft> drafts_;
};

}  // namespace nodrop
