#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.hpp"
#include "formats/format.hpp"

// What the importers of other simulators' files share.
namespace nodrop {

// A line of words. The readers throw an InputError that calls the word `what`.
struct WordLine {
  Place place;
  std::vector<std::string> words;

  [[noreturn]] void fail(const std::string& cause, const std::string& fix) const;
  const std::string& word(std::size_t index, std::string_view what) const;
  std::int64_t integer(std::size_t index, std::string_view what, std::int64_t least, std::int64_t most) const;
  double number(std::size_t index, std::string_view what, double least, double most) const;
  Rate rate(std::size_t index, std::string_view what, Rate least) const;  // a bare number is bits a second
};

struct WordFile {
  std::string path;
  std::vector<WordLine> lines;  // at least one; without blank lines and what follows a #
};

WordFile read_word_file(const std::string& path, const Place& named_at = {});

// Throws unless the count that `header` gives is the number of lines found.
void check_listed(const WordLine& header, std::int64_t said, std::size_t found, std::string_view noun,
                  std::string_view cure_for_more = "delete the rest");

// A path in `base`: beside it, or from the working directory, or from a folder above `base`.
std::string locate_input(const std::string& base, const std::string& path, const Place& named_at);

// KEY=VALUE as the line "KEY VALUE".
WordLine assumed_line(const std::string& assumption);

struct PeerLink {
  std::string a, b;
  Rate speed;
  Time delay;
};

// The keys `speed`, `delay` and `links` of a custom topology, in this order of links.
std::string custom_links_text(const std::vector<PeerLink>& links);

// Adds `table`, a CSV of flows, beside the scenario, and the [[traffic]] entry that names it.
void add_flow_table(Imported& imported, const ImportRequest& request, std::string table);

// Starts the scenario with a comment that has `title` and the findings, so that they stay with it.
void add_import_heading(Imported& imported, const std::string& title);

}  // namespace nodrop
