/* libcuda: stream capture and graphs. A graph is the work of one stream, in order. */
#include "tests/standin/core/stream.h"

struct graph {
    struct object object;
    CUcontext context;
    struct queue work;
};

static struct graph *graph_create(const char *kind, CUcontext context) {
    struct graph *graph = object_create(kind, sizeof *graph);
    graph->context = context;
    return graph;
}

static struct graph *graph_of(const void *handle, const char *kind) {
    struct graph *graph = object_check(handle, kind);
    context_require(graph->context, kind);
    return graph;
}

static CUresult graph_destroy(struct graph *graph) {
    queue_clear(&graph->work);
    graph->object.alive = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER();
    CUstream stream = stream_settled(hStream);
    REQUIRE(stream != stream->context->null_stream, "the NULL stream cannot be captured");
    REQUIRE(!stream->capturing, "the stream is already being captured");
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "%d is no capture mode", (int)mode);
    stream->capturing = true;
    stream->capture_mode = mode;
    stream->capture_thread = pthread_self();
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    ENTER();
    CUstream stream = stream_settled(hStream);
    REQUIRE(stream->capturing, "the stream is not being captured");
    REQUIRE(stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                pthread_equal(stream->capture_thread, pthread_self()),
            "another thread began the capture");
    struct graph *graph = graph_create("graph", stream->context);
    graph->work = stream->captured;
    stream->captured = (struct queue){0};
    stream->capturing = false;
    *phGraph = (CUgraph)graph;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    ENTER();
    bool capturing = stream_resolve(hStream, context_current())->capturing;
    *captureStatus = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    ENTER();
    REQUIRE(flags == 0, "those flags are not modelled");
    const struct graph *graph = graph_of(hGraph, "graph");
    struct graph *executable = graph_create("executable graph", graph->context);
    for (const struct work *work = graph->work.first; work; work = work->next)
        queue_append(&executable->work, work);
    *phGraphExec = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER();
    stream_resolve(hStream, graph_of(hGraphExec, "executable graph")->context);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER();
    const struct graph *graph = graph_of(hGraphExec, "executable graph");
    CUstream stream = stream_settled(hStream);
    REQUIRE(!stream->capturing, "the stream is being captured");
    for (const struct work *work = graph->work.first; work; work = work->next)
        stream_submit(stream, work);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER();
    return graph_destroy(graph_of(hGraph, "graph"));
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    ENTER();
    return graph_destroy(graph_of(hGraphExec, "executable graph"));
}
