#include <fmt/core.h>

#include "core/text.hpp"
#include "shell_help/shell_help.hpp"

namespace nodrop {
namespace {

constexpr const char* man_opening = R"(.SH NAME
nodrop \- a lossless RoCEv2 AI fabric in software
.SH SYNOPSIS
.B nodrop
.I COMMAND
.RI [ ARGUMENTS ]
.br
.B nodrop
.BR \-\-help " | " \-\-version
.SH DESCRIPTION
nodrop simulates the switches, NICs and training traffic of a GPU cluster packet by packet.
It proves fabrics lossless and deadlock-free, reads and writes switch configurations, tunes them, and can carry real
frames.
A scenario, in TOML, describes the fabric and its traffic.
.SH COMMANDS
)";

constexpr const char* man_closing = R"(.SH EXIT STATUS
.TP
0
Fine. Drops alone are a result, not a failure.
.TP
1
The fabric failed: a deadlock, a stall, flows that gave up, an error from check, or an unmet [expect].
.TP
2
Bad input or usage, with its place and cause.
.TP
3
Anything else, such as a full disk or too little memory.
.TP
130
Interrupted.
.SH ENVIRONMENT
.TP
.B NODROP_MPI
Set it to off to run alone under an MPI launcher.
.SH EXAMPLES
.nf
nodrop init
nodrop check scenario.toml \-\-failures 1
nodrop run scenario.toml \-\-out out
nodrop sweep scenario.toml \-\-vary nic.cc=none,dcqcn,hpcc \-\-seeds 3
.fi
.SH FILES
These are under the prefix of the installation, such as /usr.
.TP
.I share/doc/nodrop/README.md
The manual starts here.
.TP
.I share/nodrop
The examples, and the presets of switches, NICs, servers and models.
)";

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '\n' ? "\n.br\n\\&" : std::string(1, c);
  }
  return escaped;
}

std::string usage_of(const Option& option) {
  const std::string more = option.form == Option::many ? "..." : "";
  if (option.is_positional()) return option.names + more;
  return option.names + (option.value_name.empty() ? "" : ' ' + option.value_name + more);
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page = std::string(".TH NODROP 1 \"\" \"nodrop " NODROP_VERSION "\"\n") + man_opening;
  for (const Command& command : commands) {
    std::string usage = "nodrop " + command.name, options;
    for (const Option& option : command.options) {
      if (option.required) usage += ' ' + usage_of(option);
      if (!option.required && option.is_positional()) usage += " [" + option.names + ']';
      options += fmt::format(".TP\n.B {}\n{}\n", roff(usage_of(option)), roff(option.help));
    }
    page += fmt::format(".SS {}\n{}.\n{}", roff(usage), roff(command.help), options);
  }
  return page + man_closing;
}

}  // namespace nodrop
