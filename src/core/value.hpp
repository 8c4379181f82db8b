#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"

namespace nodrop {

// A tree of data as TOML and JSON hold it. Tables keep their order, and each value remembers where it was written.
class Value {
 public:
  enum class Kind { null, boolean, integer, number, string, list, table };
  struct Member;

  Value();
  Value(bool flag);
  template <std::integral T>
  Value(T integer) : Value() {
    kind_ = Kind::integer;
    integer_ = static_cast<std::int64_t>(integer);
  }
  Value(double number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  // Out of line, so that the many files that pass values around compile quickly.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value list(std::initializer_list<Value> items = {});
  static Value table(std::initializer_list<Member> members = {});
  template <class Range>
  static Value list_of(const Range& items) {
    Value result = list();
    for (const auto& item : items) result.push(item);
    return result;
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_integer() const { return kind_ == Kind::integer; }
  bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::number; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_table() const { return kind_ == Kind::table; }

  // Each is empty or zero for a value of another kind.
  bool flag() const { return integer_ != 0; }
  std::int64_t integer() const { return integer_; }
  double number() const { return kind_ == Kind::integer ? static_cast<double>(integer_) : number_; }
  const std::string& string() const { return string_; }
  const std::vector<Value>& items() const { return items_; }
  std::vector<Value>& items() { return items_; }
  const std::vector<Member>& members() const { return members_; }
  std::vector<Member>& members() { return members_; }

  // Any value as the user would type it, without quotes around a string.
  std::string text() const;

  // A missing member reads as null. A path is keys joined by dots.
  const Value& operator[](std::string_view key) const;
  const Value& at_path(std::string_view path) const;
  Value* find(std::string_view key);

  // These turn a null value into a list or table, and return the value that they stored.
  Value& push(Value item);
  Value& set(std::string_view key, Value value);
  Value& append(std::string key, Value value);  // like set, in constant time, for a key that is known to be new
  Value& set_path(std::string_view path, Value value);
  void erase(std::string_view key);

  // Lays `other` over this value: tables merge member by member, and anything else replaces.
  void merge(const Value& other);

  // Places are not compared.
  bool operator==(const Value& other) const;

  Place place;

 private:
  Kind kind_ = Kind::null;
  std::int64_t integer_ = 0;
  double number_ = 0;
  std::string string_;
  std::vector<Value> items_;
  std::vector<Member> members_;
};

struct Value::Member {
  std::string key;
  Value value;
};

Value to_value(const std::vector<Finding>& findings);

}  // namespace nodrop
