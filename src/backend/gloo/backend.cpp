// The plug-in's entry points, beyond which no exception passes. See collmark-gloo(7).
#include "group.hpp"
#include "work.hpp"

#include <gloo/config.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>

#include <sched.h>

#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)

namespace collmark {
namespace {

const char *const algorithms[] = {"ring", "bcube", nullptr};

struct Context {
    const collmark_setup &setup;
    std::shared_ptr<Mesh> mesh;
    Group group;
    std::string remark;            // for every row
    std::set<std::string> texts{}; // that supports() has returned
    std::list<Work *> pending{};
    Messages messages{mesh->transport()};
    Worker worker{};
};

template <typename Action> collmark_status guarded(const collmark_host &host, Action action) {
    try {
        action();
        return COLLMARK_OK;
    } catch (const HostFailure &failure) {
        return failure.status;
    } catch (const std::exception &error) {
        return host.fail(COLLMARK_BACKEND_ERROR, "gloo: %s", reason(error).c_str());
    } catch (...) {
        return host.fail(COLLMARK_BACKEND_ERROR, "gloo: an unknown exception");
    }
}

template <typename Action> collmark_status with_context(void *opaque, Action action) {
    Context &context = *static_cast<Context *>(opaque);
    return guarded(*context.setup.host, [&] {
        try {
            action(context);
        } catch (const std::exception &) {
            // Gloo names a lost peer by its port; a rank is of more use.
            context.mesh->transport().name_lost_peers();
            throw;
        }
    });
}

// Gloo's I/O thread spins on a lock that its caller holds. On one CPU that lasts a time slice.
bool any_rank_has_one_cpu(const collmark_setup &setup) {
    cpu_set_t cpus;
    const int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
    const std::vector<int> counts = all_gather(setup, count);
    return setup.ranks > 1 && std::count(counts.begin(), counts.end(), 1) > 0;
}

std::string join(const std::string &first, const std::string &second) {
    return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

const char *version() {
    return TEXT(GLOO_VERSION_MAJOR) "." TEXT(GLOO_VERSION_MINOR) "." TEXT(GLOO_VERSION_PATCH);
}

collmark_status create(const collmark_setup *setup, void **result) {
    return guarded(*setup->host, [&] {
        // Gloo's writes do not suppress it, and a lost peer must be an error with a message.
        std::signal(SIGPIPE, SIG_IGN);

        const Interface interface = choose_interface(*setup);
        const std::string remark =
            join(setup->hosts > 1 ? "through " + interface.name : "",
                 any_rank_has_one_cpu(*setup) ? "Gloo can stall: give each rank 2 CPUs" : "");
        const std::shared_ptr<Mesh> mesh = Mesh::connect(*setup, interface);
        const bool bcube = setup->algorithm && std::strcmp(setup->algorithm, "bcube") == 0;
        std::unique_ptr<Context> context;
        together(*setup, [&] {
            context.reset(new Context{*setup, mesh, {mesh, *setup->host, bcube}, remark});
        });
        *result = context.release();
    });
}

collmark_status destroy(void *opaque) {
    auto *context = static_cast<Context *>(opaque);
    return guarded(*context->setup.host, [&] {
        // A send is complete once the kernel has the bytes, and closing the socket can drop them.
        all_gather(context->setup, char{});
        delete context;
    });
}

collmark_support supports(void *opaque, const collmark_operation *operation) {
    Context &context = *static_cast<Context *>(opaque);
    collmark_support support = support_for(*operation, context.setup.ranks);
    if (!context.remark.empty())
        guarded(*context.setup.host, [&] {
            const std::string text = join(support.text ? support.text : "", context.remark);
            support.text = context.texts.insert(text).first->c_str();
        });
    return support;
}

collmark_status prepare(void *opaque, collmark_operation *operation) {
    return with_context(opaque, [&](Context &context) {
        Work *work = nullptr;
        if (is_message(*operation))
            work = new MessageWork(context.messages, *operation);
        else
            work = new CollectiveWork(context.worker, bind_collective(context.group, *operation),
                                      operation->call == COLLMARK_BLOCKING);
        operation->state = work;
    });
}

void release(void * /*context*/, collmark_operation *operation) {
    delete static_cast<Work *>(operation->state);
    operation->state = nullptr;
}

collmark_status submit(void *opaque, const collmark_operation *operation, collmark_work *handle) {
    return with_context(opaque, [&](Context &context) {
        auto *work = static_cast<Work *>(operation->state);
        work->start();
        if (operation->call == COLLMARK_BLOCKING) {
            work->finish();
            return;
        }
        work->place = context.pending.insert(context.pending.end(), work);
        if (handle)
            *handle = work;
    });
}

void complete(Context &context, Work &work) {
    work.finish();
    context.pending.erase(work.place);
}

collmark_status test(void *opaque, collmark_work handle, bool *done) {
    return with_context(opaque, [&](Context &context) {
        Work &work = *static_cast<Work *>(handle);
        *done = work.is_ready();
        if (*done)
            complete(context, work);
        else
            sched_yield(); // the threads that do the work may need this CPU
    });
}

collmark_status wait(void *opaque, collmark_work handle) {
    return with_context(opaque,
                        [&](Context &context) { complete(context, *static_cast<Work *>(handle)); });
}

collmark_status sync(void *opaque, int /*local_rank*/) {
    return with_context(opaque, [](Context &context) {
        while (!context.pending.empty())
            complete(context, *context.pending.front());
    });
}

const char *const *algorithms_for(collmark_kind kind) {
    return kind == COLLMARK_ALL_REDUCE ? algorithms : nullptr;
}

constexpr struct collmark_backend describe() {
    struct collmark_backend backend {};
    backend.abi = COLLMARK_BACKEND_ABI;
    backend.size = sizeof backend;
    backend.name = "gloo";
    backend.capabilities = COLLMARK_ASYNCHRONOUS;
    backend.algorithms = algorithms;
    backend.algorithms_for = algorithms_for;
    backend.version = version;
    backend.create = create;
    backend.destroy = destroy;
    backend.supports = supports;
    backend.submit = submit;
    backend.test = test;
    backend.wait = wait;
    backend.sync = sync;
    backend.prepare = prepare;
    backend.release = release;
    return backend;
}

} // namespace
} // namespace collmark

const struct collmark_backend collmark_backend = collmark::describe();
