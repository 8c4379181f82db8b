#include "formats/config/port_profiles.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "core/text.hpp"

namespace nodrop::configs {
namespace {

class ProfileExpander {
 public:
  using Block = std::span<const CapturedLine>;

  ProfileExpander(const PortProfileSyntax& syntax, const std::function<void(const CapturedLine&)>& read)
      : syntax_(syntax), read_(read) {}

  void run(Block lines) {
    constexpr std::size_t longest = 200;  // since each use repeats them
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (!defines(lines[i])) continue;
      const Block body = below(lines, i);
      const bool is_on =
          syntax_.enabling.empty() || std::ranges::count(body, syntax_.enabling, &CapturedLine::text) > 0;
      if (is_on && !body.empty() && body.size() <= longest) profiles_[name_in(lines[i])] = body;
    }
    const CapturedLine* followed = nullptr;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (defines(lines[i]) && !below(lines, i).empty()) {
        i += below(lines, i).size();
      } else if (&lines[i] != followed) {
        read_(lines[i]);
        if (!profiles_.empty() && lines[i].indent == 0 && lines[i].text.starts_with("interface "))
          followed = inherit(below(lines, i), 0);
      }
    }
  }

 private:
  bool defines(const CapturedLine& line) const { return line.indent == 0 && line.text.starts_with(syntax_.definition); }
  static std::string_view name_in(const CapturedLine& line) { return split_words(line.text).back(); }

  static Block below(Block lines, std::size_t heading) {
    const Block rest = lines.subspan(heading + 1);
    return {rest.begin(), std::ranges::find_if(
                              rest, [](const CapturedLine& line) { return line.indent == 0 || !line.prompt.empty(); })};
  }

  // Returns the line of the block that it has followed, if any. NX-OS lets profiles inherit, four deep.
  const CapturedLine* inherit(Block block, int depth, int indent = 0) {
    const auto use =
        std::ranges::find_if(block, [&](const CapturedLine& line) { return line.text.starts_with(syntax_.use); });
    const auto profile = use == block.end() || depth > 4 ? profiles_.end() : profiles_.find(name_in(*use));
    if (profile == profiles_.end()) return nullptr;
    if (depth == 0) indent = use->indent;
    const CapturedLine* followed = inherit(profile->second, depth + 1, indent);
    for (const CapturedLine& line : profile->second) {
      if (&line == followed || !line.text.starts_with(syntax_.command) || line.text == syntax_.enabling) continue;
      read_({line.number, indent, line.text.substr(syntax_.command.size())});
    }
    return &*use;
  }

  const PortProfileSyntax& syntax_;
  const std::function<void(const CapturedLine&)>& read_;
  std::map<std::string_view, Block> profiles_;
};

}  // namespace

void read_with_port_profiles(const Capture& capture, const PortProfileSyntax& syntax,
                             const std::function<void(const CapturedLine&)>& read) {
  ProfileExpander(syntax, read).run(capture.lines);
}

}  // namespace nodrop::configs
