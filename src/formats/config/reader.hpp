#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/config/capture.hpp"
#include "formats/config/model.hpp"
#include "formats/config/names.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {

// A profile or policy, as a line names it.
struct Reference {
  std::string name;
  Origin origin;
};

using References = std::map<std::string, Reference>;  // by kind

void report_undefined(SwitchConfig& config, const Reference& reference);

// Null if there is no reference of the kind, or if it names no profile, which is reported.
template <class Profile>
const Profile* find_profile(SwitchConfig& config, const std::map<std::string, Profile>& profiles,
                            const References& references, const std::string& kind) {
  const auto reference = references.find(kind);
  if (reference == references.end()) return nullptr;
  const auto profile = profiles.find(reference->second.name);
  if (profile != profiles.end()) return &profile->second;
  report_undefined(config, reference->second);
  return nullptr;
}

struct DraftPort : PortConfig {
  References references;
};

// A command as a path of words, which is how the dialects that are trees are read.
struct Statement {
  int line = 0;
  std::vector<std::string> words;
  std::vector<std::string> excepted;  // the ports that its wildcard leaves out
};

// What the readers of commands share. A dialect lists its commands as patterns, each for one mode:
//   word     that word, or three or more of its first letters     a|b   either, which becomes an argument
//   #        a number, which becomes an argument                  $     any word, likewise
//   ...      the rest of the line, which may be empty
// A negated command may stop before its first # or $.
class CommandReader {
 public:
  CommandReader(const Capture& capture, const char* dialect);

 protected:
  static constexpr int global = 0;
  static constexpr int interface = 1;
  static constexpr int bgp = 2;
  static constexpr int vlan_interface = 3;
  static constexpr int elsewhere = 4;       // a block of no interest
  static constexpr int first_qos_mode = 5;  // in a dialect's own modes every line matters

  void on(int mode, std::string_view pattern, std::function<void()> action);
  // Commands that are understood and change nothing that is modelled.
  void ignore(int mode, std::initializer_list<std::string_view> patterns);
  // The interface and BGP commands that EOS, NX-OS and VRP spell alike.
  void add_common_commands();

  // Follows the indentation where there is some, and otherwise the modes, as the device does.
  void read_line(const CapturedLine& line, std::string_view negation);
  void read_statement(const Statement& statement);
  void enter(int mode);
  void leave_modes();

  // The command that is being read.
  bool negated() const { return negated_; }
  bool defaulted() const { return defaulted_; }  // negated with `default`
  Origin here() const { return {line_, 0, command_}; }
  std::string arg(std::size_t i) const;
  double number(std::size_t i) const;
  const std::vector<std::string_view>& words() const { return words_; }
  const std::vector<std::string_view>& rest() const { return rest_; }
  std::string rest_text() const;
  bool has(std::string_view word) const;
  std::string_view after(std::string_view word, std::size_t steps = 1) const;  // in rest(); empty if there is none

  // These throw InputError.
  double to_number(std::string_view word) const;
  int to_index(std::string_view word, int count = priority_count) const;
  int index(std::size_t i) const { return to_index(arg(i)); }
  std::vector<int> to_indexes(const std::vector<std::string_view>& words, int count = priority_count) const;
  Amount size_after(std::string_view word, Unit unit = Unit::plain) const;             // a number, and maybe its unit
  Amount size_of(double count, std::string_view name, Unit unit = Unit::plain) const;  // of the unit with that name
  [[noreturn]] void refuse(const std::string& cause) const;

  // Sets a field of the ports or profile being configured, or else of the switch. A negated command clears it.
  void put(Field field, int index, Amount amount);
  void put(Field field, Amount amount) { put(field, every, amount); }
  void put_always(Field field, int index, Amount amount);
  void put_after(std::string_view word, Field field, int index, double scale = 1);
  void refer(const std::string& kind, const std::string& name);

  // Whatever is put or referred to is kept among the switch's commands. This keeps a line that sets something else.
  void keep(const std::string& key);
  // The lines from here to the end of the block, or this statement, are a part of a named profile.
  void define(const std::string& name);
  // Whether this line deletes a whole profile, which it then does.
  template <class Profiles>
  bool deletes(Profiles& profiles, const std::string& name) {
    if (!negated_) return false;
    profiles.erase(name);
    forget_commands_of(name);
    return true;
  }

  void configure(Settings& profile, References* references = nullptr);
  DraftPort& port(const std::string& name, bool is_lag = false);
  // "Ethernet1" for "Ethernet1.10". Until the next call, what is selected is that subinterface.
  std::string without_subinterface(const std::string& typed);
  void select(DraftPort& draft);
  void reset(DraftPort& draft);  // as `default interface` does
  void set_mtu(double bytes);
  bool has_selection() const { return !selected_.empty(); }
  void each_port(const std::function<void(DraftPort&)>& action);
  void set_speed(std::string_view text);
  void add_address(std::string_view address, std::string_view mask = "");
  void set_access_vlan(std::string_view number);
  void add_trunk_vlans(const std::vector<std::string_view>& words);
  // `mtu_command` would set its MTU. Null if the name does not end in a VLAN's number.
  VlanInterface* vlan_interface_named(const std::string& name, const std::string& mtu_command);
  // For the names that begin with "vl", in dialects with blocks. It also notes the interface of a VXLAN tunnel.
  bool enter_vlan_interface(std::string_view typed, const std::string& prefix, std::optional<double> usual_mtu);

  void not_modelled();
  // For a rule that picks what it knows from rest(). Numbers and units are always known.
  void report_words_beyond(std::initializer_list<std::string_view> known);
  void assume(const std::string& what);
  template <class Profile>
  const Profile* look_up(const std::map<std::string, Profile>& profiles, const References& references,
                         const std::string& kind) {
    return find_profile(config_, profiles, references, kind);
  }

  SwitchConfig finish();

  const Capture& capture_;
  SwitchConfig config_;
  References switch_references_;
  std::map<std::string, DraftPort> ports_;
  bool in_subinterface_ = false;
  int subinterface_ = 0;

 private:
  struct Rule {
    std::vector<std::string_view> pattern;
    std::function<void()> action;
    char initial;  // of every line that it matches, in lower case; 0 if there are several
  };
  struct Level {
    int mode;
    int indent;
    bool has_indented_lines = false;
    std::string heading;
  };

  bool matches(const Rule& rule, bool abbreviated);
  const Rule* find_rule(int mode, bool abbreviated);
  void pass_over(int mode, bool is_inside);
  bool takes_back_a_command() const;
  void forget_commands_of(const std::string& owner);
  void run(const Rule& rule);
  std::string command_text() const;

  std::map<int, std::vector<Rule>> rules_;
  std::vector<Level> levels_;
  bool after_separator_ = false;
  std::vector<Settings*> targets_;
  std::vector<References*> referrers_;
  std::vector<DraftPort*> selected_;

  int line_ = 0;
  int indent_ = 0;
  bool negated_ = false, defaulted_ = false, withdraws_ = false, is_statement_ = false;
  int command_ = -1;
  std::string negation_, key_, owner_;
  VlanInterface* vlan_ = nullptr;
  std::optional<double> usual_vlan_mtu_;
  std::vector<std::string_view> words_, arguments_, rest_;
};

// Drops the parents of breakout ports, which `separator` tells from their children, and hands down what they set.
void resolve_breakouts(std::map<std::string, DraftPort>& ports, char separator);

}  // namespace nodrop::configs
