#include "check/design/bill.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/csv_table.hpp"
#include "core/files.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

// "Tomahawk 4" and "tomahawk-4" are one item, and so are "cable 400G" and "cable_400g".
std::string item_key(std::string_view item) {
  std::string key = plain_word(item);
  std::erase(key, '-');
  return key;
}

// The sign or code beside a price, with the three common signs as their codes.
std::string currency_of(std::string_view cell) {
  std::string currency = lower(cell);
  if (parse_number(cell)) return "";
  std::erase_if(currency, [](char c) { return std::string_view("0123456789.,' ").find(c) != std::string_view::npos; });
  for (const std::string_view gap : {"\u202f", "\u2009", "\u2019"}) {
    for (std::size_t at = 0; (at = currency.find(gap)) != std::string::npos;) currency.erase(at, gap.size());
  }
  return currency == "$" || currency == "us$" ? "usd" : currency == "€" ? "eur" : currency == "£" ? "gbp" : currency;
}

std::vector<std::string> cable_names(const DesignCables& cables) {
  const std::string speed = to_text(cables.speed), medium = medium_of(cables);
  return {cables.role + " cable", medium + ' ' + speed, medium, "cable " + speed, "cable"};
}

}  // namespace

PriceList::PriceList(const std::string& path, const Place& named_at) : file(path) {
  enum Column : std::uint8_t { item, price, currency, watts };
  const std::string text = read_text(path, named_at), form = "write rows like: tomahawk4,25000";
  CsvTable table(text, path,
                 {{.fallbacks = "item model name part product", .is_required = true},
                  {"", "unit_price price unit_cost cost *price", Dimension::money, "", true},
                  {"currency"},
                  {"", "watts watt w power_w power", Dimension::count}});
  if (!table.find_header()) {
    if (const std::optional<Diagnostic> missing = table.missing()) throw InputError({*missing});
    table.assume_header();
  }
  std::string first_currency;
  while (table.next_row()) {
    if (table.cell(item).empty()) continue;
    if (table.cell(price).empty()) {
      blanks_.insert(item_key(table.cell(item)));
      continue;
    }
    const std::optional<double> amount = table.amount(price);
    if (!amount || *amount > 1e15) table.refuse(price, "a price", form);
    Entry entry{*amount};
    if (!table.cell(watts).empty()) {
      entry.watts = table.amount(watts);
      if (!entry.watts || *entry.watts > 1e9) table.refuse(watts, "a number of watts", "write it like 1500");
      has_watts = true;
    }
    if (entries_.emplace(item_key(table.cell(item)), entry).first->second.price != *amount) {
      throw InputError(table.place(), in_quotes(table.cell(item)) + " has two prices", "keep one");
    }
    const std::string own = currency_of(table.cell(table.cell(currency).empty() ? price : currency));
    if (first_currency.empty()) first_currency = own;
    if (own.empty() || own == first_currency) continue;
    throw InputError(
        table.place(),
        fmt::format("this price is in {}, and an earlier one in {}", in_quotes(own), in_quotes(first_currency)),
        "give all prices in one currency");
  }
  if (entries_.empty()) throw InputError({path}, "the file has no prices", form);
  unused_columns = table.unused_columns(Severity::note);
}

std::optional<PriceList::Entry> PriceList::find(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (const auto found = entries_.find(item_key(name)); found != entries_.end()) return found->second;
    if (blanks_.contains(item_key(name))) break;
  }
  return std::nullopt;
}

bool PriceList::lists(const std::vector<std::string>& names) const {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return entries_.contains(item_key(name)) || blanks_.contains(item_key(name));
  });
}

std::optional<double> Bill::cost() const {
  const bool is_whole = std::ranges::all_of(lines, [](const BillLine& line) { return line.price.has_value(); });
  return is_whole && !lines.empty() ? std::optional(total()) : std::nullopt;
}

double Bill::total() const {
  double sum = 0;
  for (const BillLine& line : lines) sum += line.price.value_or(0) * static_cast<double>(line.count);
  return sum;
}

double Bill::total_of(BillLine::Kind kind) const {
  double sum = 0;
  for (const BillLine& line : lines)
    sum += line.kind == kind ? line.price.value_or(0) * static_cast<double>(line.count) : 0;
  return sum;
}

Bill price_inventory(const Inventory& inventory, const PriceList& prices) {
  using Kind = BillLine::Kind;
  Bill bill;
  if (prices.unused_columns) bill.findings.push_back(*prices.unused_columns);
  if (prices.has_watts) bill.watts = 0;
  const auto add = [&](Kind kind, const std::string& item, std::int64_t count, std::vector<std::string> names,
                       std::optional<double> usual_watts = {}) {
    names.erase(std::unique(names.begin(), names.end()), names.end());  // a switch without a model is "switch"
    const std::optional<PriceList::Entry> entry = prices.find(names);
    const std::optional<double> watts = entry && entry->watts ? entry->watts : usual_watts;
    bill.lines.push_back({item, count, entry ? std::optional(entry->price) : std::nullopt, watts, kind});
    bill.watts = bill.watts && watts ? std::optional(*bill.watts + *watts * static_cast<double>(count)) : std::nullopt;
    if (!entry) {
      bill.findings.push_back({Severity::warning,
                               "no-price",
                               "the cost is not known, since " + item + " has no price",
                               {prices.file},
                               "give a price for " + join(names, " or ") + "; a price of 0 leaves it out"});
    } else if (prices.has_watts && !watts) {
      bill.findings.push_back({Severity::warning,
                               "no-watts",
                               "the power is not known, since " + item + " has no watts",
                               {prices.file},
                               "fill in its watts, or 0"});
    }
  };
  for (const DesignTier& tier : inventory.switches) {
    const std::string& model = tier.model.name;
    add(Kind::switches, fmt::format("{} {}", tier.role, model), tier.count, {tier.role, model, "switch"},
        tier.model.watts);
    if (tier.ports_used > tier.model.ports()) {
      bill.findings.push_back(
          {Severity::warning,
           "too-few-ports",
           fmt::format("a {} needs {} ports, and {} has {}, so this cost is of a fabric that cannot be built",
                       tier.role, tier.ports_used, model, tier.model.ports()),
           {},
           "size it with nodrop design"});
    }
    if (tier.cards() == 0) continue;
    add(Kind::switches, fmt::format("{} card {}", tier.role, model), tier.count * tier.cards(),
        {tier.role + " card", model + " card"});
  }
  for (const DesignCables& cables : inventory.cables) {
    const std::string speed = to_text(cables.speed), medium = medium_of(cables);
    const std::vector<std::string> optic = {fmt::format("{} optic {}", medium, speed), "optic " + speed,
                                            "transceiver " + speed, "optic", "transceiver"};
    const bool has_optics = medium != "copper" && prices.lists(optic);
    add(Kind::cables, fmt::format("{} cable {}", cables.role, speed), cables.count, cable_names(cables),
        medium == "copper" || has_optics ? std::optional(0.0) : std::nullopt);
    if (has_optics) add(Kind::cables, fmt::format("{} optic {}", cables.role, speed), 2 * cables.count, optic);
  }
  for (const auto& [speed, count] : inventory.nic_ports) {
    const std::string nic = "nic port " + to_text(speed);
    add(Kind::nics, nic, count, {nic, "nic port", "nic"});
  }
  return bill;
}

Bill weigh_inventory(const Inventory& inventory, Rate nic_speed) {
  Bill bill;
  for (const DesignTier& tier : inventory.switches) {
    double ports = 0;
    for (const PortGroup& group : tier.model.groups) ports += (group.count * group.speed) / nic_speed;
    if (tier.cards() > 0) ports = (tier.cards() * tier.model.card_ports * tier.model.fastest().speed) / nic_speed;
    bill.lines.push_back({fmt::format("{} {}", tier.role, tier.model.name), tier.count, ports});
  }
  for (const DesignCables& cables : inventory.cables) {
    if (medium_of(cables) == "copper") continue;
    bill.lines.push_back(
        {cables.role + " optic", 2 * cables.count, cables.speed / nic_speed, {}, BillLine::Kind::cables});
  }
  return bill;
}

std::string money_text(double amount) {
  const std::string text = fmt::format("{:.2f}", amount);
  const std::optional<std::int64_t> whole = parse_integer(text.substr(0, text.size() - 3));
  return whole ? with_commas(*whole) + text.substr(text.size() - 3) : text;
}

}  // namespace nodrop
