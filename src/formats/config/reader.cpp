#include "formats/config/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "formats/config/qos_words.hpp"

namespace nodrop::configs {
namespace {

bool spells(std::string_view typed, std::string_view word, bool abbreviated) {
  if (typed.size() > word.size() || (typed.size() < word.size() && (!abbreviated || typed.size() < 3))) return false;
  for (std::size_t i = 0; i < typed.size(); ++i) {
    if (typed[i] != word[i] && !(is_letter(typed[i]) && (typed[i] | 0x20) == word[i])) return false;
  }
  return typed.size() == word.size() || word[typed.size()] != '-';  // "service" is a word of its own
}

}  // namespace

CommandReader::CommandReader(const Capture& capture, const char* dialect) : capture_(capture) {
  config_.dialect = dialect;
  config_.files = {capture.file};
  leave_modes();
}

void CommandReader::on(int mode, std::string_view pattern, std::function<void()> action) {
  const bool has_one_initial = is_letter(pattern[0]) && pattern.find('|') >= pattern.find(' ');
  rules_[mode].push_back({split_words(pattern), std::move(action), has_one_initial ? lower(pattern)[0] : '\0'});
}

void CommandReader::ignore(int mode, std::initializer_list<std::string_view> patterns) {
  for (const std::string_view pattern : patterns) on(mode, pattern, [this] { ++config_.unrelated_lines; });
}

bool CommandReader::matches(const Rule& rule, bool abbreviated) {
  arguments_.clear();
  rest_.clear();
  for (std::size_t i = 0; i < rule.pattern.size(); ++i) {
    std::string_view part = rule.pattern[i];
    if (part == "...") {
      rest_.assign(words_.begin() + i, words_.end());
      return true;
    }
    if (i == words_.size()) return negated_ && (part == "#" || part == "$");
    if (part == "#" || part == "$") {
      if (part == "#" && !parse_number(words_[i])) return false;
      arguments_.push_back(words_[i]);
      continue;
    }
    const bool is_choice = contains(part, "|");
    while (!spells(words_[i], part.substr(0, part.find('|')), abbreviated)) {
      if (!contains(part, "|")) return false;
      part.remove_prefix(part.find('|') + 1);
    }
    if (is_choice) arguments_.push_back(part.substr(0, part.find('|')));
  }
  return words_.size() == rule.pattern.size();
}

const CommandReader::Rule* CommandReader::find_rule(int mode, bool abbreviated) {
  const char initial = lower(words_[0].substr(0, 1))[0];
  for (const Rule& rule : rules_[mode]) {
    if ((rule.initial == 0 || rule.initial == initial) && matches(rule, abbreviated)) return &rule;
  }
  return nullptr;
}

bool CommandReader::takes_back_a_command() const {
  const std::string start = join({words_.begin(), words_.end()}, " ");
  const auto is_meant = [&](const Command& command) { return !command.withdraws && command.line().starts_with(start); };
  if (selected_.empty()) return std::ranges::any_of(config_.commands, is_meant);
  return std::ranges::any_of(selected_.front()->commands, [&](int id) { return is_meant(config_.commands[id]); });
}

void CommandReader::forget_commands_of(const std::string& owner) {
  for (Command& command : config_.commands) {
    if (command.owner == owner) command.text.clear();
  }
}

// Without indentation, any line may follow a QoS block. It is quoted only if it is plainly of QoS itself.
void CommandReader::pass_over(int mode, bool is_inside) {
  const bool in_qos_block = mode >= first_qos_mode;
  // `police` is never global: without indentation it is still of the control plane's policy.
  const bool in_other_block = (is_inside || words_[0] == "police") && (mode == bgp || mode == elsewhere);
  const bool is_qos = in_other_block ? attaches_qos_policy(words_)
                                     : concerns_qos(words_) || (is_statement_ && std::ranges::count(words_, "mtu") > 0);
  // A list of all settings negates many that were never given.
  const bool is_idle = negated_ && !((is_qos || in_qos_block) && takes_back_a_command());
  if (is_idle || !(is_qos || in_qos_block) || (may_hold_secret(words_) && !(in_qos_block && is_inside))) {
    ++config_.unrelated_lines;
  } else if (is_qos || is_inside) {
    not_modelled();
  } else {
    config_.remarks.push_back({Severity::warning, "not-modelled", "a line is not understood or not modelled", here()});
  }
}

void CommandReader::read_line(const CapturedLine& line, std::string_view negation) {
  line_ = line.number;
  indent_ = line.indent;
  if (line.text.starts_with('!') || line.text.starts_with('#')) {
    after_separator_ |= line.text.size() == 1;
    return;
  }
  words_ = split_words(std::string_view(line.text).substr(0, line.text.find(" //")));
  if (words_.empty() || is_one_of(words_[0], {"commit", "```", "(...)", "system-view"})) return;
  negated_ = words_.size() > 1 && (words_[0] == negation || words_[0] == "default");
  defaulted_ = negated_ && words_[0] == "default";
  negation_ = negation;
  if (negated_) words_.erase(words_.begin());

  const bool placed = indent_ != CapturedLine::unknown_indent;
  for (std::size_t depth = 1; placed && depth < levels_.size(); ++depth) {
    if (levels_[depth].has_indented_lines && indent_ <= levels_[depth].indent) levels_.resize(depth);
  }
  if (is_one_of(words_[0], {"exit", "quit", "end", "return"})) {
    levels_.resize(words_[0].size() == 4 ? std::max<std::size_t>(levels_.size(), 2) - 1 : 1);
    return;
  }
  const bool is_inside = placed && levels_.size() > 1 && levels_.back().indent >= 0 && indent_ > levels_.back().indent;
  levels_.back().has_indented_lines |= is_inside;
  const bool separated = std::exchange(after_separator_, false) && !is_inside;

  std::vector<std::size_t> depths;
  if (separated) depths.push_back(0);
  for (std::size_t depth = levels_.size(); depth-- > (is_inside ? levels_.size() - 1 : 0);) depths.push_back(depth);
  for (const bool abbreviated : {false, true}) {
    for (const std::size_t depth : depths) {
      const Rule* rule = find_rule(levels_[depth].mode, abbreviated);
      if (rule == nullptr) continue;
      levels_.resize(depth + 1);
      if (depth == 0) leave_modes();
      if (levels_.back().mode == interface) each_port([](DraftPort& draft) { draft.in_use = true; });
      return run(*rule);
    }
  }
  if (separated) leave_modes();
  const int mode = levels_.back().mode;
  pass_over(mode, is_inside);
  if (mode == interface && !negated_) each_port([](DraftPort& draft) { draft.in_use = true; });
  if (mode == global && placed) enter(elsewhere);  // it may open a block
}

void CommandReader::read_statement(const Statement& statement) {
  line_ = statement.line;
  words_.assign(statement.words.begin(), statement.words.end());
  leave_modes();
  is_statement_ = true;
  if (const Rule* rule = find_rule(global, false)) return run(*rule);
  pass_over(global, false);
}

std::string CommandReader::command_text() const {
  std::string text;
  for (std::size_t depth = 1; depth < levels_.size(); ++depth) text.append(levels_[depth].heading) += '\n';
  if (negated_ && !withdraws_) text.append(negation_) += ' ';
  for (std::size_t i = 0; i < words_.size(); ++i) {
    const bool names_port =
        is_statement_ && !selected_.empty() && i > 0 && i < 3 && is_one_of(words_[i - 1], {"interface", "interfaces"});
    text.append(i > 0 ? " " : "").append(names_port ? Command::port_mark : words_[i]);
  }
  return text;
}

// A command's place is reserved first, since the action may note it as an origin.
void CommandReader::run(const Rule& rule) {
  command_ = static_cast<int>(config_.commands.size());
  config_.commands.emplace_back();
  key_.clear();
  withdraws_ = negated_;
  const std::size_t depth = levels_.size();
  rule.action();
  if (in_subinterface_ && !key_.empty() && !negated_) not_modelled();
  if (key_.empty() || levels_.size() > depth || in_subinterface_) {
    if (std::ssize(config_.commands) == command_ + 1) config_.commands.pop_back();
    return;
  }
  const Command::Kind kind = selected_.empty() ? Command::of_switch : Command::of_ports;
  config_.commands[command_] = {command_text(), key_, owner_, kind, withdraws_};
  for (DraftPort* draft : selected_) draft->commands.push_back(command_);
}

void CommandReader::keep(const std::string& key) { key_.append(key) += ' '; }
void CommandReader::define(const std::string& name) {
  owner_ = is_one_of(name, {"default", "default-global"}) ? "" : name;
}

void CommandReader::enter(int mode) {
  std::string heading;
  if (mode == interface) heading = fmt::format("interface {}", Command::port_mark);
  if (mode >= first_qos_mode) heading = join({words_.begin(), words_.end()}, " ");
  levels_.push_back({mode, indent_, false, std::move(heading)});
}

void CommandReader::leave_modes() {
  levels_.assign(1, {global, 0});
  targets_.assign(1, &config_.settings);
  referrers_.assign(1, &switch_references_);
  selected_.clear();
  owner_.clear();
  in_subinterface_ = false;
}

std::string CommandReader::arg(std::size_t i) const { return i < arguments_.size() ? std::string(arguments_[i]) : ""; }
double CommandReader::number(std::size_t i) const { return i < arguments_.size() ? to_number(arguments_[i]) : 0; }
std::string CommandReader::rest_text() const { return join({rest_.begin(), rest_.end()}, " "); }

bool CommandReader::has(std::string_view word) const {
  return std::ranges::any_of(rest_, [&](std::string_view typed) { return spells(typed, word, true); });
}

std::string_view CommandReader::after(std::string_view word, std::size_t steps) const {
  for (std::size_t i = 0; i + steps < rest_.size(); ++i) {
    if (spells(rest_[i], word, true)) return rest_[i + steps];
  }
  return "";
}

void CommandReader::refuse(const std::string& cause) const {
  throw InputError({capture_.file, line_}, cause, "correct the line; the switch would refuse it too");
}

double CommandReader::to_number(std::string_view word) const {
  const std::vector<std::string_view> parts = split(word, '/');  // an alpha may be a fraction
  const double top = parts.empty() ? -1 : parse_number(parts[0]).value_or(-1);
  const double bottom = parts.size() == 2 ? parse_number(parts[1]).value_or(0) : 1;
  if (top >= 0 && top <= 1e13 && bottom >= 1 && parts.size() <= 2) return top / bottom;
  if (negated_) return 0;
  refuse(word.empty() ? "a number is missing" : in_quotes(word) + " is not a number that fits here");
}

int CommandReader::to_index(std::string_view word, int count) const {
  const auto index = count == 64 ? std::optional<std::int64_t>(parse_dscp(word)) : parse_integer(word);
  if (index && *index >= 0 && *index < count) return *index;
  if (negated_ && word.empty()) return every;
  refuse(fmt::format("{} is not a number from 0 to {}", in_quotes(word), count - 1));
}

std::vector<int> CommandReader::to_indexes(const std::vector<std::string_view>& words, int count) const {
  std::vector<int> indexes;
  bool in_range = false;
  const auto add = [&](std::string_view word) {
    const int last = to_index(word, count);
    if (in_range && (indexes.empty() || last < indexes.back())) refuse("this range runs backwards");
    while (in_range && indexes.back() + 1 < last) indexes.push_back(indexes.back() + 1);
    indexes.push_back(last);
  };
  for (const std::string_view word : words) {
    for (const std::string_view item : split(word, ',')) {
      const std::size_t dash = item.find('-');
      if (item != "to" && !item.empty()) add(item.substr(0, dash));
      in_range = item == "to" || dash != std::string_view::npos;
      if (dash != std::string_view::npos) add(item.substr(dash + 1));
      in_range = item == "to";
    }
  }
  return indexes;
}

Amount CommandReader::size_after(std::string_view word, Unit unit) const {
  const bool unit_first = !after(word).empty() && is_letter(after(word)[0]);
  return size_of(to_number(after(word, unit_first ? 2 : 1)), after(word, unit_first ? 1 : 2), unit);
}

Amount CommandReader::size_of(double count, std::string_view name, Unit unit) const {
  const auto is = [&](std::string_view full) { return spells(name, full, true); };
  if (is("milliseconds") || name == "ms") return {1000 * count, Unit::microseconds};
  if (is("microseconds") || name == "us") return {count, Unit::microseconds};
  if (is("percent")) return {count, Unit::queue_percent};
  if (is("packets")) {
    throw InputError({capture_.file, line_}, "a size in packets cannot be turned into bytes", "give it in bytes");
  }
  return {count, is("bytes")                     ? Unit::plain
                 : is("kbytes")                  ? Unit::kbytes
                 : is("mbytes")                  ? Unit::mbytes
                 : is("cells") || is("segments") ? Unit::cells
                                                 : unit};
}

void CommandReader::put(Field field, int index, Amount amount) {
  if (!negated_) return put_always(field, index, amount);
  keep(fmt::format("{}.{}", static_cast<int>(field), index));
  for (Settings* target : targets_) target->erase(field, index);
}

void CommandReader::put_always(Field field, int index, Amount amount) {
  if (defaulted_) return put(field, index, amount);
  withdraws_ = false;
  // Switches differ in their balancing by design, and ports in their cables.
  if ((field < Field::balance || field > Field::ageing) && field != Field::sized_metres)
    keep(fmt::format("{}.{}", static_cast<int>(field), index));
  for (Settings* target : targets_) target->set(field, index, amount, here());
}

void CommandReader::put_after(std::string_view word, Field field, int index, double scale) {
  if (has(word)) put(field, index, to_number(after(word)) * scale);
}

void CommandReader::refer(const std::string& kind, const std::string& name) {
  keep(kind);
  for (References* references : referrers_) {
    (*references)[kind] = {name, here()};
    if (negated_) references->erase(kind);
  }
}

void CommandReader::configure(Settings& profile, References* references) {
  targets_.assign(1, &profile);
  referrers_.assign(references != nullptr ? 1 : 0, references);
}

void CommandReader::not_modelled() {
  constexpr std::size_t shown = 10;
  std::vector<std::string> words(words_.begin(), words_.begin() + std::min(shown, words_.size()));
  if (words.size() > 2 && is_one_of(words[0], {"interface", "interfaces"})) words[1] = "*";
  if (negated_) words.insert(words.begin(), negation_);
  const std::string text = may_hold_secret(words_) ? "a line" : in_quotes(join(words, " "));
  config_.remarks.push_back({Severity::warning, "not-modelled", text + " is not understood or not modelled", here()});
}

void CommandReader::report_words_beyond(std::initializer_list<std::string_view> known) {
  const auto is_unknown = [&](std::string_view typed) {
    return !typed.empty() && is_letter(typed[0]) &&
           std::ranges::none_of(known, [&](std::string_view word) { return spells(typed, word, true); }) &&
           !is_one_of(typed, {"bytes", "kbytes", "mbytes", "cells", "segments", "percent", "ms", "milliseconds", "us",
                              "microseconds"});
  };
  if (!negated_ && std::ranges::any_of(rest_, is_unknown)) not_modelled();
}

void CommandReader::assume(const std::string& what) {
  config_.remarks.push_back({Severity::note, "assumed", what, here()});
}

void report_undefined(SwitchConfig& config, const Reference& reference) {
  config.remarks.push_back({Severity::warning, "undefined-profile",
                            in_quotes(reference.name) + " is used but not defined, so it sets nothing",
                            reference.origin});
}

SwitchConfig CommandReader::finish() {
  for (auto& [name, draft] : ports_) config_.ports.push_back(std::move(static_cast<PortConfig&>(draft)));
  std::ranges::sort(config_.ports, naturally_before, &PortConfig::name);
  if (config_.name.empty()) config_.name = capture_.device;
  return std::move(config_);
}

}  // namespace nodrop::configs
