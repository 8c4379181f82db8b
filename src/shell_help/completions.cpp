#include <fmt/core.h>

#include "core/text.hpp"
#include "shell_help/shell_help.hpp"

namespace nodrop {
namespace {

enum class Offer { nothing, files, folders, keys };

Offer offer_for(const Option& option) {
  if (option.is_positional()) return option.choices.empty() ? Offer::files : Offer::nothing;
  if (option.names == "--set" || option.names == "--vary") return Offer::keys;
  return option.value_name == "DIR" ? Offer::folders : option.value_name == "FILE" ? Offer::files : Offer::nothing;
}

std::vector<std::string> flags_of(const Option& option) {
  const std::vector<std::string_view> flags = split(option.names, ',');
  return {flags.begin(), flags.end()};
}

// One line that can stand between single quotes, and between zsh's brackets.
std::string description(const std::string& help) {
  std::string text(split_lines(help).front());
  std::erase_if(text, [](char c) { return std::string_view("'[]\\").find(c) != std::string_view::npos; });
  return text;
}

std::string bash_case(const Command& command) {
  std::vector<std::string> flags = {"--help"}, choices;
  std::string text = fmt::format("    {})\n      case $previous in\n", command.name);
  for (const Option& option : command.options) {
    choices.insert(choices.end(), option.choices.begin(), option.choices.end());
    if (option.is_positional()) continue;
    for (const std::string& flag : flags_of(option)) flags.push_back(flag);
    if (option.form == Option::flag) continue;
    const Offer offer = offer_for(option);
    text += fmt::format("        {}) {}return ;;\n", join(flags_of(option), "|"),
                        offer == Offer::keys      ? "_nodrop_keys; "
                        : offer == Offer::folders ? "compopt -o dirnames; "
                        : offer == Offer::files   ? "compopt -o default; "
                                                  : "");
  }
  return text + fmt::format("      esac\n      flags='{}' choices='{}' ;;\n", join(flags, " "), join(choices, " "));
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    cases += bash_case(command);
  }
  return fmt::format(R"(_nodrop_offer() {{ mapfile -t COMPREPLY < <(compgen -W "$1" -S "${{2-}}" -- "$word"); }}
_nodrop_keys() {{ compopt -o nospace; _nodrop_offer '{}' =; }}
_nodrop() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} flags= choices=
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then _nodrop_offer '{} --help --version'; return; fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  if [[ $word == -* ]]; then
    _nodrop_offer "$flags"
  elif [[ $choices && $COMP_CWORD == 2 ]]; then
    _nodrop_offer "$choices"
  else
    compopt -o default
  fi
}}
complete -F _nodrop nodrop
)",
                     join(keys, " "), join(names, " "), cases);
}

std::string zsh_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys) {
  std::string names, cases;
  for (const Command& command : commands) {
    names += fmt::format("  '{}:{}'\n", command.name, description(command.help));
    cases += fmt::format("  {}) _arguments '--help[Describe this command]'", command.name);
    for (const Option& option : command.options) {
      const Offer offer = offer_for(option);
      const std::string action = offer == Offer::keys      ? "{compadd -S = -a keys}"
                                 : offer == Offer::folders ? "_files -/"
                                 : offer == Offer::files   ? "_files"
                                 : option.choices.empty()  ? " "
                                                           : '(' + join(option.choices, " ") + ')';
      const char* repeats = option.form == Option::many ? "*" : "";
      if (option.is_positional()) {
        cases += fmt::format(" \\\n    '{}:{}:{}'", repeats, option.names, action);
        continue;
      }
      for (const std::string& flag : flags_of(option)) {
        cases += fmt::format(" \\\n    '{}{}[{}]{}'", repeats, flag, description(option.help),
                             option.form == Option::flag ? "" : ":value:" + action);
      }
    }
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef nodrop
local -a keys=({}) subcommands=(
{})
if ((CURRENT == 2)); then _describe command subcommands; return; fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     join(keys, " "), names, cases);
}

std::string fish_completion(const std::vector<Command>& commands, const std::vector<std::string>& keys) {
  std::string text = fmt::format("function __nodrop_keys; printf '%s=\\n' {}; end\n", join(keys, " "));
  for (const Command& command : commands) {
    text += fmt::format("complete -c nodrop -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                        description(command.help));
    const std::string start = fmt::format("complete -c nodrop -n '__fish_seen_subcommand_from {}", command.name);
    for (const Option& option : command.options) {
      if (!option.choices.empty())
        text +=
            fmt::format("{}; and test (count (commandline -opc)) = 2' -f -a '{}'\n", start, join(option.choices, " "));
      if (option.is_positional()) continue;
      text += start + '\'';
      for (const std::string& flag : flags_of(option))
        text += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      const Offer offer = offer_for(option);
      text += fmt::format("{} -d '{}'\n",
                          option.form == Option::flag ? ""
                          : offer == Offer::keys      ? " -x -a '(__nodrop_keys)'"
                          : offer == Offer::nothing   ? " -x"
                                                      : " -r",
                          description(option.help));
    }
  }
  return text;
}

}  // namespace nodrop
