#include "api/data.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/toml.hpp"
#include "report/shell_word.hpp"

namespace nodrop::v1 {
namespace {

constexpr const char* nameless = "<scenario>";

// JSON is mostly written by a program, so its lines would mean nothing to the user. Null means absent.
void forget_lines_and_nulls(Value& value) {
  value.place = {nameless};
  std::erase_if(value.members(), [](const Value::Member& member) { return member.value.is_null(); });
  for (Value& item : value.items()) forget_lines_and_nulls(item);
  for (Value::Member& member : value.members()) forget_lines_and_nulls(member.value);
}

}  // namespace

std::string version() { return NODROP_VERSION; }

Scenario::Scenario(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

Scenario Scenario::load(const std::string& path) {
  return with_public_errors([&] {
    return Scenario(std::make_shared<Data>(Data{load_scenario(path), "nodrop run " + shell_word(path)}));
  });
}

Scenario Scenario::from_toml(const std::string& text) {
  return with_public_errors([&] {
    return Scenario(
        std::make_shared<Data>(Data{make_scenario(parse_toml(decode_text(text, nameless), nameless), nameless)}));
  });
}

Scenario Scenario::from_json(const std::string& text) {
  return with_public_errors([&] {
    Value document = parse_json(text, nameless);
    if (!document.is_table()) throw nodrop::InputError({nameless}, "a scenario must be a table of keys");
    forget_lines_and_nulls(document);
    return Scenario(std::make_shared<Data>(Data{make_scenario(std::move(document), nameless)}));
  });
}

Scenario& Scenario::set(const std::string& key, const std::string& value) {
  const std::string assignment = key + '=' + value;
  const auto& [scenario, command] = *data_;
  data_ = std::make_shared<Data>(
      Data{with_public_errors([&, &old = scenario] { return make_scenario(old.document, old.file, {assignment}); }),
           command.empty() ? "" : command + " --set " + shell_word(assignment)});
  return *this;
}

std::string Scenario::toml() const { return toml_text(data_->scenario.document); }

std::string Scenario::json() const { return json_text(data_->scenario.document); }

}  // namespace nodrop::v1
