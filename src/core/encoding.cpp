#include <iconv.h>

#include <algorithm>
#include <optional>

#include "core/files.hpp"

namespace nodrop {
namespace {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

std::optional<std::string> guess_and_convert(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return to_utf8(bytes, "UTF-32LE");
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return to_utf8(bytes, "UTF-32BE");
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == 0)) return to_utf8(bytes, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0)) return to_utf8(bytes, "UTF-16BE");
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 128; })) return std::string(bytes);
  for (const char* encoding : {"UTF-8", "WINDOWS-1252", "ISO-8859-1"}) {
    if (auto text = to_utf8(bytes, encoding)) return text;
  }
  return std::nullopt;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& path) {
  std::optional<std::string> text = guess_and_convert(bytes);
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError({path, 1, 1}, "this is not a text file", "save it as plain text, in UTF-8");
  }
  const std::string_view mark = "\xef\xbb\xbf";
  std::size_t kept = 0;
  for (std::size_t i = text->starts_with(mark) ? mark.size() : 0; i < text->size(); ++i) {
    const char c = (*text)[i];
    if (c == '\r' && (*text)[i + 1] == '\n') continue;
    if (c == '\xc2' && (*text)[i + 1] == '\xa0') {  // a no-break space, as text from a web page has
      (*text)[kept++] = ' ';
      ++i;
    } else {
      (*text)[kept++] = c == '\r' ? '\n' : c;
    }
  }
  text->resize(kept);
  return std::move(*text);
}

}  // namespace nodrop
