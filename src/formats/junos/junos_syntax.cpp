#include "formats/junos/junos_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop::configs {
namespace {

using Words = std::vector<std::string>;

bool starts_with(const Words& words, const Words& start) {
  return words.size() >= start.size() && std::equal(start.begin(), start.end(), words.begin());
}

// A path for each number of the first range, as in et-0/0/[0-3,8]:0.
std::vector<Words> expand_range(const Words& words, const Place& place) {
  const auto word = std::ranges::find_if(words, [](const std::string& w) { return contains(w, "["); });
  if (word == words.end()) return {words};
  const std::size_t open = word->find('['), close = std::min(word->find(']', open), word->size() - 1);
  std::vector<Words> paths;
  for (const std::string_view range : split(std::string_view(*word).substr(open + 1, close - open - 1), ',')) {
    for (const std::string& number : expand_ports(fmt::format("n{}", range), place)) {
      if (std::ssize(paths) >= limits::ports_per_node) throw InputError(place, "this range is too long");
      paths.emplace_back(words)[word - words.begin()].replace(open, close - open + 1, number.substr(1));
    }
  }
  return paths;
}

// One command may set several statements of one level, as in `schedulers S priority low shaping-rate 1g`.
struct Siblings {
  Words level;     // where * is any name
  Words leaves;    // which others may follow
  Words branches;  // which take the rest of the command
};

// Where the first of the statements after `depth` ends, if another follows it.
std::optional<std::size_t> next_sibling(const Words& words, std::size_t depth, const Siblings& siblings) {
  const auto is_in = [&](const Words& some, std::size_t i) { return std::ranges::count(some, words[i]) > 0; };
  if (depth >= words.size() || !is_in(siblings.leaves, depth)) return std::nullopt;
  for (std::size_t i = depth + (words[depth] == "description" ? 2 : 1); i < words.size(); ++i) {
    if (is_in(siblings.leaves, i) || is_in(siblings.branches, i)) return i;
  }
  return std::nullopt;
}

// Takes the first statement off a command that has several.
std::optional<Words> take_first_statement(Words& words) {
  static const std::vector<Siblings> all = {
      {{"interfaces", "*"},
       {"description", "mtu", "speed", "disable", "number-of-sub-ports", "vlan-tagging", "flexible-vlan-tagging"},
       {"unit", "ether-options", "gigether-options", "aggregated-ether-options"}},
      {{"interfaces", "*", "unit", "*"}, {"description", "vlan-id"}, {"family"}},
      {{"interfaces", "*", "unit", "*", "family", "inet"}, {"mtu", "address"}, {"filter", "policer"}},
      {{"class-of-service", "interfaces", "*"},
       {"congestion-notification-profile", "scheduler-map", "shaping-rate"},
       {"unit", "classifiers", "rewrite-rules", "forwarding-class-set"}},
      {{"class-of-service", "schedulers", "*"},
       {"priority", "transmit-rate", "shaping-rate", "buffer-size", "buffer-dynamic-threshold", "excess-rate",
        "explicit-congestion-notification", "drop-profile-map"}},
      {{"class-of-service", "traffic-control-profiles", "*"}, {"scheduler-map", "shaping-rate", "guaranteed-rate"}},
      {{"class-of-service", "drop-profiles", "*", "interpolate"}, {"fill-level", "drop-probability"}},
      {{"class-of-service", "shared-buffer", "*"}, {"buffer-partition"}},
      {{"class-of-service", "congestion-notification-profile", "*", "input"}, {"dscp", "ieee-802.1", "cable-length"}}};
  const std::size_t group = words[0] == "groups" ? 2 : 0;
  for (const Siblings& siblings : all) {
    const std::size_t depth = group + siblings.level.size();
    const auto fits = [](const std::string& wanted, const std::string& word) {
      return wanted == word || wanted == "*";
    };
    if (words.size() < depth + 2 ||
        !std::equal(siblings.level.begin(), siblings.level.end(), words.begin() + group, fits))
      continue;
    const std::optional<std::size_t> end = next_sibling(words, depth, siblings);
    if (!end) continue;
    Words first(words.begin(), words.begin() + *end);
    words.erase(words.begin() + depth, words.begin() + *end);
    return first;
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(const Capture& capture) : capture_(capture) {}

  std::vector<Statement> parse() {
    const bool has_blocks = !capture_.has_line("set ") || capture_.has_line("}");  // commands may follow them
    bool is_command = false;
    for (const CapturedLine& line : capture_.lines) {
      line_ = line.number;
      if (!quoted_ && !in_comment_) {
        if (starts_with_any(line.text, {"{master", "{primary", "{backup"}) ||
            (blocks_.empty() && follow_level(line.text)))
          continue;
        is_command = blocks_.empty() &&
                     starts_with_any(line.text, {"set ", "delete ", "deactivate ", "wildcard range ", "activate ",
                                                 "copy ", "load ", "rename ", "replace pattern ", "rollback"});
        if (!is_command && !has_blocks) continue;
        if (blocks_.empty()) clear();  // a login message is no statement
      }
      scan(line.text);
      if (is_command && !quoted_ && !in_comment_) end_command();
    }
    if (!blocks_.empty() || quoted_) {
      throw InputError({capture_.file, line_}, "the file ends inside a block or a quotation",
                       "capture all of it again");
    }
    return std::move(statements_);
  }

 private:
  // Where in the tree commands are typed.
  bool follow_level(std::string_view text) {
    const bool is_banner = text.starts_with("[edit") && text.ends_with(']');
    if (is_banner || text == "top") levels_.clear();
    if (is_banner) text = text.substr(1, text.size() - 2);
    const bool goes_up = is_one_of(text, {"up", "exit"}), goes_down = text.starts_with("edit ");
    if (goes_up && !levels_.empty()) levels_.pop_back();
    if (goes_down && levels_.size() < limits::nesting) {
      Words level = levels_.empty() ? Words{} : levels_.back();
      for (const std::string_view word : split_words(text.substr(5))) level.emplace_back(word);
      levels_.push_back(std::move(level));
    }
    return is_banner || goes_up || goes_down || text == "top";
  }

  void scan(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (in_comment_) {
        in_comment_ = c != '/' || i == 0 || text[i - 1] != '*';
      } else if (c == '"') {
        quoted_ = !quoted_;
      } else if (quoted_) {
        word_ += c == '\\' && i + 1 < text.size() ? text[++i] : c;
      } else if (word_.empty() && c == '#') {
        break;
      } else if (word_.empty() && text.substr(i).starts_with("/*")) {
        in_comment_ = true;
      } else if (c == ' ' || c == '\t' || c == ';' || c == '{' || c == '}' || (c == '[' && word_.empty()) ||
                 (c == ']' && !contains(word_, "["))) {
        end_word();
        punctuate(c);
      } else {
        word_ += c;
      }
    }
    if (!quoted_) end_word();
  }

  void end_word() {
    if (!word_.empty() && !in_list_ && !list_.empty()) unfold_list();
    if (!word_.empty() && !is_one_of(word_, {"replace:", "protect:"})) (in_list_ ? list_ : words_).push_back(word_);
    word_.clear();
  }

  // For a list that the command goes on after: `fill-level [ 5 9 ] ...` is `fill-level 5 fill-level 9 ...`.
  void unfold_list() {
    const std::string keyword = words_.empty() ? "" : words_.back();
    for (std::size_t i = 0; i < list_.size(); ++i) {
      if (i > 0) words_.push_back(keyword);
      words_.push_back(list_[i]);
    }
    list_.clear();
  }

  void punctuate(char c) {
    if (c == '[' || c == ']') in_list_ = c == '[';
    if (c == ';' && !starts_with(words_, {"set"})) emit();
    if (c == '{') {
      if (blocks_.size() >= limits::nesting) throw InputError({capture_.file, line_}, "blocks nest too deeply");
      blocks_.push_back(path_.size());
      path_.insert(path_.end(), words_.begin(), words_.end());
      clear();
    }
    if (c == '}') {
      if (blocks_.empty())
        throw InputError({capture_.file, line_}, "this } closes nothing", "capture the file from its start");
      path_.resize(blocks_.back());
      blocks_.pop_back();
      clear();
    }
  }

  void emit() {
    Words words = path_;
    words.insert(words.end(), words_.begin(), words_.end());
    if (!words.empty() && std::ranges::find(words, "inactive:") == words.end()) {
      for (std::size_t i = 0; i < limits::nesting; ++i) {
        std::optional<Words> first = take_first_statement(words);
        if (!first) break;
        statements_.push_back({line_, std::move(*first)});
      }
      for (const std::string& item : list_) statements_.emplace_back(Statement{line_, words}).words.push_back(item);
      if (list_.empty()) statements_.push_back({line_, std::move(words)});
    }
    clear();
  }

  void end_command() {
    const bool has_ranges = starts_with(words_, {"wildcard", "range"});
    if (has_ranges) words_.erase(words_.begin(), words_.begin() + 2);
    if (words_.size() < 2) return clear();
    if (!is_one_of(words_.front(), {"set", "delete", "deactivate"})) return emit();
    const bool sets = words_.front() == "set";
    words_.erase(words_.begin());
    // `display set` prints whole paths at any level.
    if (!levels_.empty() && !starts_with(words_, levels_.back()))
      words_.insert(words_.begin(), levels_.back().begin(), levels_.back().end());
    const Words list = list_;
    for (const Words& path : has_ranges ? expand_range(words_, {capture_.file, line_}) : std::vector<Words>{words_}) {
      words_ = path;
      list_ = list;
      if (sets) emit();
      if (!sets) std::erase_if(statements_, [&](const Statement& old) { return starts_with(old.words, path); });
    }
    clear();
  }

  void clear() {
    words_.clear();
    list_.clear();
    in_list_ = false;
  }

  const Capture& capture_;
  std::vector<Statement> statements_;
  Words path_, words_, list_;
  std::vector<Words> levels_;
  std::vector<std::size_t> blocks_;  // the length of the path outside each
  std::string word_;
  int line_ = 0;
  bool quoted_ = false, in_comment_ = false, in_list_ = false;
};

// Whether a statement of the group gets past `apply-groups-except`. A wildcard then leaves that port out.
bool passes(const Statement& exception, Statement& inherited) {
  const std::size_t depth = exception.words.size() - 2;
  std::string port;
  for (std::size_t i = 0; i < depth; ++i) {
    if (i >= inherited.words.size() || !matches_pattern(inherited.words[i], exception.words[i])) return true;
    if (inherited.words[i] != exception.words[i] && port.empty()) port = exception.words[i];
  }
  if (!port.empty()) inherited.excepted.push_back(port);
  return !port.empty();
}

// What a group says comes first, so that the configuration itself wins.
std::vector<Statement> apply_groups(std::vector<Statement> statements) {
  std::vector<Statement> result, exceptions;
  std::ranges::copy_if(statements, std::back_inserter(exceptions), [](const Statement& s) {
    return s.words.size() > 2 && s.words[s.words.size() - 2] == "apply-groups-except";
  });
  for (auto use = statements.rbegin(); use != statements.rend(); ++use) {  // the first group named wins
    const Words& words = use->words;
    if (words.size() < 2 || words[words.size() - 2] != "apply-groups" || words[0] == "groups") continue;
    for (const Statement& member : statements) {
      if (member.words.size() < words.size() + 1 || !starts_with(member.words, {"groups", words.back()})) continue;
      Statement inherited{member.line, {member.words.begin() + 2, member.words.end()}};
      bool applies = true;
      for (std::size_t i = 0; i < inherited.words.size(); ++i) {
        std::string& word = inherited.words[i];
        if (word.starts_with('<') && word.ends_with('>')) word = word.substr(1, word.size() - 2);
        if (i + 2 >= words.size()) continue;
        applies &= matches_pattern(word, words[i]);
        word = words[i];
      }
      for (const Statement& exception : exceptions) {
        if (exception.words.back() == words.back()) applies &= passes(exception, inherited);
      }
      if (applies) result.push_back(std::move(inherited));
    }
  }
  std::erase_if(statements, [](const Statement& s) { return s.words[0] == "groups"; });
  std::ranges::move(statements, std::back_inserter(result));
  return result;
}

std::vector<Statement> apply_ranges(std::vector<Statement> statements, const std::string& file) {
  const auto in_range = [](const Statement& s) {
    return s.words.size() > 3 && s.words[0] == "interfaces" && s.words[1] == "interface-range";
  };
  std::map<std::string, Words> members;
  for (const Statement& s : statements) {
    if (!in_range(s) || s.words.size() < 5 || !s.words[3].starts_with("member")) continue;
    std::string list = s.words[4];
    std::erase_if(list, [](char c) { return c == '[' || c == ']'; });
    if (s.words.size() == 7) list += '-' + s.words[6].substr(s.words[6].find('-') + 1);  // member-range A to B
    for (const std::string& name : expand_ports(list, {file, s.line})) members[s.words[2]].push_back(name);
  }
  std::vector<Statement> result;
  for (const Statement& s : statements) {
    if (!in_range(s) || s.words[3].starts_with("member")) continue;
    for (const std::string& name : members[s.words[2]]) {
      Words& words = result.emplace_back(s).words;
      words.erase(words.begin() + 1);
      words[1] = name;
    }
  }
  std::erase_if(statements, in_range);
  std::ranges::move(statements, std::back_inserter(result));
  return result;
}

}  // namespace

std::vector<Statement> junos_statements(const Capture& capture) {
  return apply_ranges(apply_groups(Parser(capture).parse()), capture.file);
}

}  // namespace nodrop::configs
