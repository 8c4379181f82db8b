#include "core/value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace nodrop {

Value::Value() = default;
Value::Value(bool flag) : kind_(Kind::boolean), integer_(flag ? 1 : 0) {}
Value::Value(double number) : kind_(Kind::number), number_(number) {}
Value::Value(std::string text) : kind_(Kind::string), string_(std::move(text)) {}
Value::Value(std::string_view text) : Value(std::string(text)) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::list(std::initializer_list<Value> items) {
  Value result;
  result.kind_ = Kind::list;
  result.items_ = items;
  return result;
}

Value Value::table(std::initializer_list<Member> members) {
  Value result;
  result.kind_ = Kind::table;
  result.members_ = members;
  return result;
}

std::string Value::text() const {
  std::vector<std::string> parts;
  switch (kind_) {
    case Kind::null: return "";
    case Kind::boolean: return flag() ? "true" : "false";
    case Kind::integer: return std::to_string(integer_);
    case Kind::number: return fmt::format("{}", number_);
    case Kind::string: return string_;
    case Kind::list:
      for (const Value& item : items_) parts.push_back(item.text());
      return fmt::format("[{}]", join(parts, ", "));
    case Kind::table: break;
  }
  for (const auto& [key, value] : members_) parts.push_back(fmt::format("{} = {}", key, value.text()));
  return fmt::format("{{{}}}", join(parts, ", "));
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const auto member = std::ranges::find(members_, key, &Member::key);
  return member == members_.end() ? null : member->value;
}

const Value& Value::at_path(std::string_view path) const {
  const std::size_t dot = path.find('.');
  return dot == std::string_view::npos ? (*this)[path] : (*this)[path.substr(0, dot)].at_path(path.substr(dot + 1));
}

Value* Value::find(std::string_view key) {
  const auto member = std::ranges::find(members_, key, &Member::key);
  return member == members_.end() ? nullptr : &member->value;
}

Value& Value::push(Value item) {
  kind_ = Kind::list;
  return items_.emplace_back(std::move(item));
}

Value& Value::set(std::string_view key, Value value) {
  if (Value* old = find(key)) return *old = std::move(value);
  return append(std::string(key), std::move(value));
}

Value& Value::append(std::string key, Value value) {
  kind_ = Kind::table;
  members_.push_back({std::move(key), std::move(value)});
  return members_.back().value;
}

Value& Value::set_path(std::string_view path, Value value) {
  const std::size_t dot = path.find('.');
  if (dot == std::string_view::npos) return set(path, std::move(value));
  Value* inner = find(path.substr(0, dot));
  if (inner == nullptr || !inner->is_table()) {
    inner = &set(path.substr(0, dot), table());
    inner->place = value.place;
  }
  return inner->set_path(path.substr(dot + 1), std::move(value));
}

void Value::erase(std::string_view key) {
  std::erase_if(members_, [&](const Member& member) { return member.key == key; });
}

void Value::merge(const Value& other) {
  if (other.is_null()) return;
  if (!is_table() || !other.is_table()) {
    *this = other;
    return;
  }
  for (const auto& [key, value] : other.members_) {
    if (Value* old = find(key)) {
      old->merge(value);
    } else {
      append(key, value);
    }
  }
}

bool Value::operator==(const Value& other) const {
  const auto same = [](const Member& a, const Member& b) { return a.key == b.key && a.value == b.value; };
  return kind_ == other.kind_ && integer_ == other.integer_ && number_ == other.number_ && string_ == other.string_ &&
         items_ == other.items_ && std::ranges::equal(members_, other.members_, same);
}

Value to_value(const std::vector<Finding>& findings) {
  Value list = Value::list();
  for (const Finding& finding : findings) {
    list.push(Value::table({{"severity", to_text(finding.severity)},
                            {"rule", finding.rule},
                            {"message", finding.message},
                            {"where", Value::list_of(finding.where)},
                            {"fix", finding.fix}}));
  }
  return list;
}

}  // namespace nodrop
