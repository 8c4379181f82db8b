#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>

#include "engine/mailer.hpp"
#include "engine/ranks.hpp"

namespace nodrop::testing {

// Threads in the place of MPI's processes.
class ThreadRanks {
 public:
  // Runs `work` on each rank, and throws the first thing that one of them threw.
  static void run(int count, const std::function<void(Ranks&)>& work) {
    ThreadRanks job;
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (int rank = 0; rank < count; ++rank) threads.emplace_back([&, rank] { job.be(rank, count, work); });
    for (std::thread& thread : threads) thread.join();
    if (job.failure_) std::rethrow_exception(job.failure_);
  }

 private:
  class Box final : public Mailer {
   public:
    Box(ThreadRanks& job, int rank, int count) : job_(job), rank_(rank), count_(count) {}

    int rank() const override { return rank_; }
    int count() const override { return count_; }
    bool has_sent_all() override { return true; }
    void close() override {}
    void abort(int /*status*/) override {}

    void post(int to, int tag, std::string bytes) override {
      const std::scoped_lock lock(job_.mutex_);
      job_.mail_[{rank_, to, tag}].push_back(std::move(bytes));
    }

    bool fetch(int from, int tag, std::string& bytes) override {
      const std::scoped_lock lock(job_.mutex_);
      if (job_.failure_) throw std::runtime_error("the job has failed");
      for (int sender = 0; sender < count_; ++sender) {
        std::deque<std::string>& queue = job_.mail_[{sender, rank_, tag}];
        if ((from != anyone && from != sender) || queue.empty()) continue;
        bytes = std::move(queue.front());
        queue.pop_front();
        return true;
      }
      return false;
    }

   private:
    ThreadRanks& job_;
    int rank_;
    int count_;
  };

  void be(int rank, int count, const std::function<void(Ranks&)>& work) {
    try {
      Box box(*this, rank, count);
      Ranks ranks(box);
      work(ranks);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::mutex mutex_;
  std::map<std::tuple<int, int, int>, std::deque<std::string>> mail_;  // by sender, receiver and tag
  std::exception_ptr failure_;
};

}  // namespace nodrop::testing
