#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>

#include "formats/counters/readings.hpp"

namespace nodrop::counters {

// A device's word for a counter. In `name`, # stands for a priority.
struct Column {
  const char* name;
  Counter counter;
  double scale = 1;
};

// Letter case is ignored. Null if there is none.
const Column* find_column(std::span<const Column> columns, std::string_view name);
bool is_word(std::string_view text, std::string_view word);

// Digits, with or without commas.
std::optional<std::uint64_t> parse_count(std::string_view text);

// A number from 0 to 7 after `prefix`, and nothing else.
std::optional<int> priority_after(std::string_view prefix, std::string_view text);

// The line that is being read, and where its counters go.
class Sheet {
 public:
  Sheet(Snapshot& snapshot, const KnownNames& known) : snapshot_(snapshot), known_(known) {}

  std::string_view line;  // trimmed, and not empty
  std::vector<std::string_view> words;
  int number = 0;
  std::string command;
  std::vector<std::string> command_ports;  // the ports or NICs that the command names
  std::string command_port;                // the first, if any
  bool is_remote = false;                  // whether the command runs on other devices
  std::string heading;                     // the NIC that a line above has named
  std::span<const int> file_lines;         // by `number`, where the lines were picked from among others

  void open_file(const std::string& path, std::string_view text);
  void close_file();
  void set_line(std::string_view text);
  // An empty name leaves the device as it is. A shell's prompt may show that it is in an RDMA device's folder.
  void open_command(std::string_view device, std::string_view typed, std::string_view prompt = "");
  // The same, for more output of a command that is open.
  void open_output(std::string_view device, std::string_view typed, std::string_view prompt = "");
  bool is_known(std::string_view device) const;

  // Whether the line's first words are these.
  bool starts(std::initializer_list<std::string_view> first) const;
  // "rx_bytes: 99". Most lines of a large capture are these, so they take a short way.
  bool is_named_count() const { return words.size() == 2 && words[0].back() == ':' && parse_count(words[1]); }
  Place place() const { return {snapshot_.files.back(), file_line()}; }

  // For lines that name their own device. An empty name goes back to that of the prompt or the file.
  void set_device(std::string_view name);
  Device& device();
  Snapshot& snapshot() { return snapshot_; }

  // An empty name means that of the command or the file.
  void set_nic(std::string_view name);
  // Nothing is kept for a port that is not a front port.
  void set_switch_port(std::string_view name, const char* dialect);
  PortReadings* port();

  // "N/A" and the like are passed over. Other text that is no number is listed as unread.
  void put(const Column& column, int priority, std::string_view text);
  void put(const Column& column, int priority, std::uint64_t value);
  void join_nics(std::string_view rdma_name, std::string_view name);

  // Whether the command names a port. If not, the line is listed as unread.
  bool knows_whose_table();

  bool is_understood() const { return is_understood_; }
  void note_understood() { is_understood_ = true; }
  void note_unread(const std::string& cause, const std::string& fix = "capture it again, with a wide terminal");

  void finish();

 private:
  struct Index {
    std::unordered_map<std::string, std::uint32_t> ports;
    std::vector<std::pair<std::string, std::string>> nic_names;  // the RDMA device's and the interface's
  };

  int file_line() const {
    return file_lines.empty() ? number : file_lines[std::clamp<std::ptrdiff_t>(number, 1, std::ssize(file_lines)) - 1];
  }
  std::string settled_name(std::string_view name) const;
  void close_command();

  Snapshot& snapshot_;
  const KnownNames& known_;
  std::unordered_map<std::string, std::uint32_t> device_ids_;
  std::vector<Index> indexes_;  // by device

  std::string file_device_, file_nic_, prompt_device_, line_device_, port_name_;
  const char* dialect_ = nullptr;  // null for a NIC
  bool keeps_port_ = false;
  std::uint32_t device_ = no_id, port_ = no_id;
  int command_line_ = 0, output_lines_ = 0;
  bool is_understood_ = false, file_is_understood_ = false;
  std::size_t unread_before_file_ = 0;
};

// One kind of output. Each line is offered to every format; one that none takes goes to the last that took one.
class Format {
 public:
  virtual ~Format() = default;
  virtual bool takes(Sheet& sheet) = 0;
  virtual void go_on(Sheet& /*sheet*/) {}
  virtual void start_command() {}
};

using Formats = std::vector<std::unique_ptr<Format>>;
void add_host_formats(Formats& formats);
void add_table_formats(Formats& formats);
void add_interface_formats(Formats& formats);
void add_link_formats(Formats& formats);
void add_nvue_formats(Formats& formats);
void add_log_formats(Formats& formats);

// Text and JSON have the same words for NX-OS's counters of a QoS group.
const Column* find_qos_group_column(std::string_view name);

// For the name of a NIC's counter, such as rx_prio3_pause. Returns whether it is known.
bool put_nic_counter(Sheet& sheet, std::string_view name, std::string_view value);

// `text` starts at the sheet's line.
void read_json_counters(Sheet& sheet, std::string_view text);

}  // namespace nodrop::counters
