#include "core/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/limits.hpp"

namespace nodrop {
namespace {

using Json = nlohmann::ordered_json;

// The library's own trees have no places, so values are built from its parser's events.
class Builder : public nlohmann::json_sax<Json> {
 public:
  Builder(std::string_view text, std::string file) : text_(text), stream_(std::string(text)), file_(std::move(file)) {}

  Value parse() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, true, true);
    return std::move(root_);
  }

  bool null() override { return add({}); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(std::int64_t integer) override { return add(integer); }
  bool number_unsigned(std::uint64_t integer) override {
    return integer <= INT64_MAX ? add(integer) : add(static_cast<double>(integer));
  }
  bool number_float(double number, const std::string& /*text*/) override { return add(number); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::table()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& text) override {
    key_ = std::move(text);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view what = error.what();
    throw InputError(here(), fmt::format("not valid JSON: {}", what.substr(what.find(": ") + 2, 200)));
  }

 private:
  Place here() {
    const auto position = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    const std::size_t end = std::max<std::streamoff>(position, 1) - 1;  // a number is known one character late
    line_ += std::count(text_.begin() + counted_, text_.begin() + end, '\n');
    counted_ = end;
    return {file_, line_, 1};
  }
  Value& store(Value value) {
    value.place = here();
    if (open_.empty()) return root_ = std::move(value);
    Value& parent = *open_.back();
    return parent.is_list() ? parent.push(std::move(value)) : parent.append(key_, std::move(value));
  }
  bool add(Value value) {
    store(std::move(value));
    return true;
  }
  bool open(Value value) {
    if (open_.size() >= limits::nesting) {
      throw InputError(here(), fmt::format("nested more than {} levels deep", limits::nesting));
    }
    open_.push_back(&store(std::move(value)));
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::istringstream stream_;
  std::string file_;
  std::size_t counted_ = 0;
  int line_ = 1;
  Value root_;
  std::vector<Value*> open_;
  std::string key_;
};

Json to_json(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::null: return nullptr;
    case Value::Kind::boolean: return value.flag();
    case Value::Kind::integer: return value.integer();
    case Value::Kind::number: return value.number();
    case Value::Kind::string: return value.string();
    case Value::Kind::list: {
      Json list = Json::array();
      for (const Value& item : value.items()) list.push_back(to_json(item));
      return list;
    }
    case Value::Kind::table: break;
  }
  Json::object_t table;
  table.reserve(value.members().size());
  for (const auto& [key, member] : value.members()) table.emplace_back(key, to_json(member));
  return table;
}

}  // namespace

Value parse_json(std::string_view text, const std::string& file) { return Builder(text, file).parse(); }

std::string json_text(const Value& value) {
  return to_json(value).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string compact_json_text(const Value& value) {
  return to_json(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace nodrop
