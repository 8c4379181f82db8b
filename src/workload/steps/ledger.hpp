#pragma once

#include <optional>

#include "workload/activity.hpp"
#include "workload/steps/step.hpp"

namespace nodrop {

// Adds up where one rank's time goes.
class Ledger {
 public:
  struct Totals {
    Time compute, communication;
    std::vector<Time> exposed;
    std::int64_t iterations = 0;

    void add(const Totals& other, std::int64_t times);
  };

  Ledger(HostId host, std::size_t labels, std::size_t most_spans);

  void open(Time now);
  void begin(const Step& step, Time now);
  void end(const Step& step, Time began, Time now);
  void end_iteration(Time now);

  // Fills `time` with `count` periods like this one. Waiting takes up what compute leaves. The timeline ends here.
  void repeat(const Totals& period, std::int64_t count, Time time);

  Totals totals() const { return {activity_.compute, activity_.communication, activity_.exposed, iterations_}; }
  const RankActivity& activity() const { return activity_; }
  bool has_communicated(std::size_t label) const { return labels_[label].used; }
  std::int64_t iterations() const { return iterations_; }
  std::optional<Time> mean_iteration() const;

  void fields(auto& archive) {
    archive(activity_.compute, activity_.communication, activity_.exposed, activity_.spans, activity_.has_every_span,
            labels_, opened_, last_iteration_, iterations_);
  }

 private:
  struct Label {
    int foreground = 0;  // steps under way
    int background = 0;
    bool used = false;
  };

  void count(const Step& step, int change, Time now);
  std::size_t label_to_charge() const;

  RankActivity activity_;
  std::vector<Label> labels_;
  std::size_t most_spans_;
  int computing_ = 0;
  int communicating_ = 0;
  Time opened_, counted_until_, last_iteration_;
  std::int64_t iterations_ = 0;
};

}  // namespace nodrop
