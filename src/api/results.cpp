#include <algorithm>

#include "api/data.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace nodrop::v1 {
namespace {

// Null if there is none. A key may hold dots itself, as a traffic entry's name may.
const Value* field_at(const Value& value, std::string_view path) {
  const auto enter = [&](const std::string& key, const Value& inner) -> const Value* {
    if (path == key) return &inner;
    return path.starts_with(key + '.') ? field_at(inner, path.substr(key.size() + 1)) : nullptr;
  };
  for (const Value::Member& member : value.members()) {
    if (const Value* found = enter(member.key, member.value)) return found;
  }
  const std::int64_t position = parse_integer(path.substr(0, path.find('.'))).value_or(-1);
  if (position < 0 || position >= std::ssize(value.items())) return nullptr;
  return enter(std::to_string(position), value.items()[position]);
}

const Value& field(const Value& document, const std::string& path) {
  const Value* found = field_at(document, path);
  if (found == nullptr) throw std::out_of_range("the results have no field " + in_quotes(path));
  return *found;
}

const std::vector<KeptColumn>& table_named(const KeptTables& tables, const std::string& name) {
  if (const auto table = tables.find(name); table != tables.end()) return table->second;
  const char* why = tables.empty()     ? ": only a run has tables, and only if they were asked for"
                    : name == "queues" ? ": set monitor.queue.high to record it"
                                       : "";
  throw std::out_of_range("the results have no table " + in_quotes(name) + why);
}

}  // namespace

Results::Results(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

bool Results::ok() const { return data_->ok; }

const std::string& Results::text() const { return data_->text; }

std::string Results::json() const { return json_text(data_->document); }

double Results::number(const std::string& path) const {
  const Value& value = field(data_->document, path);
  if (!value.is_number()) throw std::out_of_range("the field " + in_quotes(path) + " is not a number");
  return value.number();
}

std::string Results::word(const std::string& path) const {
  const Value& value = field(data_->document, path);
  return value.is_string() ? value.string() : compact_json_text(value);
}

std::vector<Finding> Results::findings() const {
  std::vector<Finding> all;
  for (const Value& item : data_->document["findings"].items()) {
    all.push_back(
        {item["severity"].string(), item["rule"].string(), item["message"].string(), {}, item["fix"].string()});
    for (const Value& place : item["where"].items()) all.back().where.push_back(place.string());
  }
  return all;
}

std::vector<std::string> Results::column_names(const std::string& table) const {
  std::vector<std::string> names;
  for (const KeptColumn& column : table_named(data_->tables, table)) names.push_back(column.name);
  return names;
}

const Column& Results::column(const std::string& table, const std::string& name) const {
  for (const KeptColumn& column : table_named(data_->tables, table)) {
    if (column.name == name) return column.values;
  }
  throw std::out_of_range("the table " + table + " has no column " + in_quotes(name));
}

}  // namespace nodrop::v1
