#include "model/gcn/topology.h"

#include <math.h>
#include <stdlib.h>

// One entry of the matrix: `target` takes a message from `source`.
typedef struct {
    int target, source;
    int edge;
    float weight;
} AdjacencyEntry;

// Fills `links` with the self-loops and the edges of one direction, and returns their count.
static int list_links(AdjacencyEntry *links, const GcnGraph *graph, GcnEdges direction) {
    int count = 0;
    for (int job = 0; job < graph->job_count; job++) {
        links[count++] = (AdjacencyEntry){job, job, SELF_LOOP, 0};
    }
    for (int i = 0; i < graph->edge_count; i++) {
        GcnEdge edge = graph->edges[i];
        if (direction != GCN_EDGES_UP) {
            links[count++] = (AdjacencyEntry){edge.child, edge.parent, i, 0};
        }
        if (direction != GCN_EDGES_DOWN) {
            links[count++] = (AdjacencyEntry){edge.parent, edge.child, i, 0};
        }
    }
    return count;
}

// A job's degree is the number of messages that it takes, as in PyTorch Geometric.
static void normalise(AdjacencyEntry *links, int count, int job_count, const float *edge_weights) {
    int *degrees = memory_new(job_count, sizeof *degrees);
    for (int i = 0; i < count; i++) {
        degrees[links[i].target]++;
    }
    for (int i = 0; i < count; i++) {
        AdjacencyEntry *link = &links[i];
        link->weight = (float)(1 / sqrt((double)degrees[link->target] * degrees[link->source]));
        if (edge_weights && link->edge != SELF_LOOP) {
            link->weight *= edge_weights[link->edge];
        }
    }
    free(degrees);
}

// A counting sort by row.
static Adjacency compress(const AdjacencyEntry *links, int count, int job_count, bool transposed) {
    Adjacency adjacency = {.starts = memory_new(job_count + 1, sizeof(int)),
                           .sources = memory_new(count, sizeof(int)),
                           .weights = memory_new(count, sizeof(float)),
                           .edges = memory_new(count, sizeof(int))};
    for (int i = 0; i < count; i++) {
        adjacency.starts[transposed ? links[i].source : links[i].target]++;
    }
    for (int job = 0; job < job_count; job++) {
        adjacency.starts[job + 1] += adjacency.starts[job];
    }
    for (int i = count - 1; i >= 0; i--) {
        int entry = --adjacency.starts[transposed ? links[i].source : links[i].target];
        adjacency.sources[entry] = transposed ? links[i].target : links[i].source;
        adjacency.weights[entry] = links[i].weight;
        adjacency.edges[entry] = links[i].edge;
    }
    return adjacency;
}

Topology topology_make(const GcnGraph *graph, GcnEdges edges, const float *edge_weights) {
    Topology topology = {.job_count = graph->job_count, .edge_count = graph->edge_count};
    if (graph->edge_count > 0) {
        topology.edges = memory_copy(graph->edges, graph->edge_count, sizeof(GcnEdge));
    }
    if (graph->vectors) {
        topology.vectors = memory_copy(graph->vectors, graph->job_count, sizeof(int));
    }
    static const GcnEdges separate[MAX_DIRECTIONS] = {GCN_EDGES_DOWN, GCN_EDGES_UP};
    AdjacencyEntry *links =
        memory_new(graph->job_count + 2 * (size_t)graph->edge_count, sizeof *links);
    for (int i = 0; i < direction_count(edges); i++) {
        int count = list_links(links, graph, edges == GCN_EDGES_SEPARATE ? separate[i] : edges);
        normalise(links, count, graph->job_count, edge_weights);
        topology.incoming[i] = compress(links, count, graph->job_count, false);
        topology.outgoing[i] = compress(links, count, graph->job_count, true);
    }
    free(links);
    return topology;
}

static void adjacency_release(Adjacency *adjacency) {
    free(adjacency->starts);
    free(adjacency->sources);
    free(adjacency->weights);
    free(adjacency->edges);
}

void topology_release(Topology *topology) {
    for (int i = 0; i < MAX_DIRECTIONS; i++) {
        adjacency_release(&topology->incoming[i]);
        adjacency_release(&topology->outgoing[i]);
    }
    free(topology->edges);
    free(topology->vectors);
}
