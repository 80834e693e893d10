// Operations in flight. Gloo's collectives block, so a worker thread runs them, in order. Its
// messages do not, so they go straight to the transport and complete in any order.
#ifndef COLLMARK_GLOO_WORK_HPP
#define COLLMARK_GLOO_WORK_HPP

#include "collectives.hpp"
#include "transport.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

namespace collmark {

// An operation's state, from prepare() to release().
class Work {
public:
    virtual ~Work() = default;
    virtual void start() = 0;
    // Whether finish() would return at once.
    virtual bool is_ready() = 0;
    virtual void finish() = 0;

    std::list<Work *>::iterator place; // among the pending
};

// A thread that runs jobs in order. After one has thrown, nothing more runs, and every call throws
// the same.
class Worker {
public:
    Worker();
    ~Worker();

    // Returns a ticket for the other calls.
    uint64_t enqueue(const Job &job);
    bool has_run(uint64_t ticket);
    void wait(uint64_t ticket);
    void drain();

private:
    void serve();

    std::mutex mutex_;
    std::condition_variable enqueued_, completed_;
    std::deque<const Job *> queue_;
    uint64_t issued_ = 0, done_ = 0;
    std::exception_ptr failure_;
    bool stopping_ = false;
    std::thread thread_;
};

class CollectiveWork final : public Work {
public:
    CollectiveWork(Worker &worker, Job collective, bool blocking);
    void start() override;
    bool is_ready() override;
    void finish() override;

private:
    Worker &worker_;
    Job collective_;
    bool blocking_;
    uint64_t ticket_ = 0;
};

// What a context's messages have in common.
struct Messages {
    Transport &transport;
    // Those from this rank to itself, for which Gloo has no connection, that lack their other end.
    std::list<const collmark_operation *> sends{}, receives{};
    // Gloo cannot poll a message, so one that is tested borrows a thread to wait for it.
    std::vector<std::unique_ptr<Worker>> idle_waiters{};
};

class MessageWork final : public Work {
public:
    MessageWork(Messages &messages, const collmark_operation &operation);
    void start() override;
    bool is_ready() override;
    void finish() override;

private:
    void meet_self(bool sending);
    bool waits_for_self() const;

    Messages &messages_;
    const collmark_operation &operation_;
    size_t bytes_;
    std::unique_ptr<Buffer> outgoing_, incoming_; // null where no other rank is involved
    Job wait_for_peers_;
    std::unique_ptr<Worker> waiter_;
    uint64_t ticket_ = 0;
};

} // namespace collmark

#endif
