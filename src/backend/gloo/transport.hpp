// A layer over Gloo's transport, whose waits have no time limit but end when any peer is lost.
//
// Gloo notices a peer that dies in the middle of a message only when its timeout expires, and any
// timeout is too short for some link. But it does fail a receive that has not begun as soon as
// the connection closes. So one that is never matched stays posted to each peer.
#ifndef COLLMARK_GLOO_TRANSPORT_HPP
#define COLLMARK_GLOO_TRANSPORT_HPP

#include <gloo/transport/context.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace collmark {

// Gloo reads a timeout of 0 as "at once", and multiplies the others, in nanoseconds.
constexpr std::chrono::hours forever{24 * 365 * 10};

using Buffer = gloo::transport::UnboundBuffer;

class Transport final : public gloo::transport::Context {
public:
    explicit Transport(std::shared_ptr<gloo::transport::Context> inner);
    ~Transport() override;

    std::unique_ptr<gloo::transport::Pair> &getPair(int peer) override;
    std::unique_ptr<gloo::transport::Pair> &createPair(int peer) override;
    std::unique_ptr<Buffer> createUnboundBuffer(void *start, size_t bytes) override;

    // Call it once all pairs are connected.
    void start_watching();

    // Throws, naming the ranks, if any connection has closed. It sends to every peer to find out.
    void name_lost_peers();

private:
    class WatchedBuffer;
    class Waiting;

    void watch();

    std::shared_ptr<gloo::transport::Context> inner_;
    std::unique_ptr<Buffer> sentinel_;
    std::thread watcher_;

    std::mutex waiting_mutex_;
    std::vector<Buffer *> waiting_;
    bool broken_ = false;
};

} // namespace collmark

#endif
