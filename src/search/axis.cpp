#include "search/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "search/trial.hpp"

namespace nodrop {
namespace {

constexpr const char* range_forms = "write it like 1..8, 100KB..1MB:100KB or 1MB..64MB:x2";

std::vector<std::string_view> split_items(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\' && quote == '"') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || (c == '\'' && (depth > 0 || trim(text.substr(start, i - start)).empty()))) {
      quote = c;
    } else if (c == ',' && depth == 0) {
      items.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    } else {
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
  }
  items.push_back(trim(text.substr(start)));
  return items;
}

// One way to read the parts of a range as numbers, and to write its values.
struct Scale {
  std::function<std::optional<double>(std::string_view)> read;
  std::function<std::string(double)> write;
};

template <class Q>
Scale scale_of(std::optional<Q> (*parse)(std::string_view)) {
  return {[parse](std::string_view text) {
            const std::optional<Q> quantity = parse(text);
            return quantity ? std::optional(static_cast<double>(quantity->count)) : std::nullopt;
          },
          [](double count) { return to_text(Q{std::llround(count)}); }};
}

// Keeps whatever unit the user wrote, if all parts have the same.
Scale scale_with_suffix(const std::string& suffix) {
  return {[suffix](std::string_view text) {
            return text.ends_with(suffix) ? parse_number(trim(text.substr(0, text.size() - suffix.size())))
                                          : std::nullopt;
          },
          [suffix](double number) { return fmt::format("{:.12g}{}", number, suffix); }};
}

void expand_range(std::string_view text, Axis& axis) {
  const auto refusal = [&](std::string_view why) {
    return InputError(axis.place, fmt::format("the range {} {}", in_quotes(text), why), range_forms);
  };
  const std::size_t dots = text.find(".."), colon = std::min(text.find(':', dots), text.size());
  const std::string_view first = trim(text.substr(0, dots)), last = trim(text.substr(dots + 2, colon - dots - 2));
  const std::string_view stride = trim(text.substr(std::min(colon + 1, text.size())));
  if (stride.empty() && !(parse_integer(first) && parse_integer(last))) throw refusal("needs a step");
  const bool multiplies = stride.find_first_of("xX*") == 0;
  const std::string suffix(first.substr(first.find_last_of("0123456789") + 1));
  for (const Scale& scale :
       {scale_with_suffix(suffix), scale_of(parse_time), scale_of(parse_bytes), scale_of(parse_rate)}) {
    const std::optional<double> from = scale.read(first), to = scale.read(last);
    const auto step = stride.empty() ? 1.0 : multiplies ? parse_number(stride.substr(1)) : scale.read(stride);
    if (!from || !to || !step) continue;
    if (*to < *from) throw refusal("ends below its start");
    if (multiplies ? *step <= 1 || *from <= 0 : *step <= 0) throw refusal("never reaches its end");
    const double end = *to + std::abs(*to) * 1e-12;  // 0.1 + 0.2 is a little over 0.3
    double value = *from;
    for (int i = 1; value <= end; ++i) {
      if (axis.values.size() >= most_trials) throw refusal("has too many values");
      axis.values.push_back(scale.write(value));
      value = multiplies ? value * *step : *from + i * *step;
    }
    return;
  }
  throw refusal("has parts that are not quantities of one kind");
}

bool is_range(std::string_view item) {
  return item.find_first_of("0123456789") == 0 && item.find("..") != std::string_view::npos;
}

}  // namespace

Axis read_axis(std::string_view text, const Place& place) {
  const std::size_t equals = text.find('=');
  Axis axis{std::string(trim(text.substr(0, equals))), {}, place};
  if (equals == std::string_view::npos || axis.key.empty()) {
    throw InputError(place, "this is not KEY=A,B,C", "write, for example, --vary switch.balance.mode=ecmp,flowlet");
  }
  for (const std::string_view item : split_items(text.substr(equals + 1))) {
    if (item.empty()) throw InputError(place, "a value is missing", "put one after the = and after each comma");
    if (is_range(item)) {
      expand_range(item, axis);
    } else {
      axis.values.emplace_back(item);
    }
  }
  return axis;
}

std::vector<Axis> read_axes(const std::vector<std::string>& texts) {
  std::vector<Axis> axes;
  for (const std::string& text : texts) {
    Axis axis = read_axis(text, {"--vary " + first_bytes(text, 200)});
    if (std::ranges::find(axes, axis.key, &Axis::key) != axes.end()) {
      throw InputError(axis.place, in_quotes(axis.key) + " is varied twice", "list all its values in one --vary");
    }
    axes.push_back(std::move(axis));
  }
  return axes;
}

}  // namespace nodrop
