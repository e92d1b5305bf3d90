#include "model/gpu/inputs.h"

#include <stdlib.h>
#include <string.h>

// Moves an array from the host to the GPU.
static void *hand_over(void *host, size_t count, size_t size) {
    void *memory = gpu_new(host, count * size);
    free(host);
    return memory;
}

static const Adjacency *adjacency_of(const Topology *topology, int direction, bool transposed) {
    return transposed ? &topology->outgoing[direction] : &topology->incoming[direction];
}

// One matrix that holds every graph's rows.
static GpuSparse upload_adjacency(const Gcn *gcn, int job_count, int direction, bool transposed) {
    int entry_count = 0;
    for (int i = 0; i < gcn->graph_count; i++) {
        const Topology *topology = &gcn->topologies[i];
        entry_count += adjacency_of(topology, direction, transposed)->starts[topology->job_count];
    }
    int *starts = memory_new(job_count + 1, sizeof(int));
    int *sources = memory_new(entry_count, sizeof(int));
    float *weights = memory_new(entry_count, sizeof(float));
    int *start = starts;
    for (int i = 0; i < gcn->graph_count; i++) {
        const Topology *topology = &gcn->topologies[i];
        const Adjacency *adjacency = adjacency_of(topology, direction, transposed);
        int first = *start;
        size_t entries = adjacency->starts[topology->job_count];
        memcpy(sources + first, adjacency->sources, entries * sizeof(int));
        memcpy(weights + first, adjacency->weights, entries * sizeof(float));
        for (int job = 1; job <= topology->job_count; job++) {
            *++start = first + adjacency->starts[job];
        }
    }
    return (GpuSparse){hand_over(starts, job_count + 1, sizeof(int)),
                       hand_over(sources, entry_count, sizeof(int)),
                       hand_over(weights, entry_count, sizeof(float))};
}

static void upload_vectors(GpuInputs *inputs, const Gcn *gcn, int job_count) {
    int vector_count = gcn->shape.vector_count;
    int *vectors = memory_new(job_count, sizeof(int));
    int *starts = memory_new(vector_count + 1, sizeof(int));
    int *users = memory_new(job_count, sizeof(int));
    int *vector = vectors;
    for (int i = 0; i < gcn->graph_count; i++) {
        const Topology *topology = &gcn->topologies[i];
        for (int job = 0; job < topology->job_count; job++, vector++) {
            *vector = topology->vectors ? topology->vectors[job] : GCN_NO_VECTOR;
            if (*vector != GCN_NO_VECTOR) {
                starts[*vector]++;
            }
        }
    }
    for (int i = 0; i < vector_count; i++) {
        starts[i + 1] += starts[i];
    }
    for (int job = job_count - 1; job >= 0; job--) {
        if (vectors[job] != GCN_NO_VECTOR) {
            users[--starts[vectors[job]]] = job;
        }
    }
    inputs->job_vectors = hand_over(vectors, job_count, sizeof(int));
    inputs->vector_users = (GpuSparse){.starts = hand_over(starts, vector_count + 1, sizeof(int)),
                                       .sources = hand_over(users, job_count, sizeof(int))};
}

static void upload_runs(GpuInputs *inputs, const Gcn *gcn, const int *first_jobs) {
    bool by_job = gcn->shape.level == GCN_NODE_LEVEL;
    size_t columns = gcn->shape.feature_count;
    size_t cell_count = 0;
    inputs->host_runs = memory_new(gcn->run_count, sizeof(GpuRun));
    for (int i = 0; i < gcn->run_count; i++) {
        inputs->host_runs[i] = (GpuRun){.job_count = network_topology(gcn, i)->job_count,
                                        .first_job = first_jobs[gcn->runs[i].graph],
                                        .first_cell = cell_count,
                                        .first_label = by_job ? cell_count : (size_t)i};
        cell_count += inputs->host_runs[i].job_count;
    }
    size_t label_count = by_job ? cell_count : (size_t)gcn->run_count;
    float *features = memory_new(cell_count * columns, sizeof(float));
    int *labels = memory_new(label_count, sizeof(int));
    for (int i = 0; i < gcn->run_count; i++) {
        const GpuRun *place = &inputs->host_runs[i];
        const GcnRun *run = &gcn->runs[i];
        memcpy(features + place->first_cell * columns, run->features,
               place->job_count * columns * sizeof(float));
        for (int j = 0; j < (by_job ? place->job_count : 1); j++) {
            labels[place->first_label + j] = run->labels ? run->labels[j] : GCN_NO_LABEL;
        }
    }
    inputs->features = hand_over(features, cell_count * columns, sizeof(float));
    inputs->labels = hand_over(labels, label_count, sizeof(int));
}

GpuInputs gpu_inputs_upload(const Gcn *gcn) {
    int *first_jobs = memory_new(gcn->graph_count + 1, sizeof(int));
    for (int i = 0; i < gcn->graph_count; i++) {
        first_jobs[i + 1] = first_jobs[i] + gcn->topologies[i].job_count;
    }
    int job_count = first_jobs[gcn->graph_count];
    GpuInputs inputs = {0};
    for (int i = 0; i < direction_count(gcn->shape.edges); i++) {
        inputs.incoming[i] = upload_adjacency(gcn, job_count, i, false);
        inputs.outgoing[i] = upload_adjacency(gcn, job_count, i, true);
    }
    if (gcn->shape.vector_count > 0) {
        upload_vectors(&inputs, gcn, job_count);
    }
    upload_runs(&inputs, gcn, first_jobs);
    free(first_jobs);
    return inputs;
}

static void sparse_release(GpuSparse sparse) {
    gpu_free(sparse.starts);
    gpu_free(sparse.sources);
    gpu_free(sparse.weights);
}

void gpu_inputs_release(GpuInputs *inputs) {
    for (int i = 0; i < MAX_DIRECTIONS; i++) {
        sparse_release(inputs->incoming[i]);
        sparse_release(inputs->outgoing[i]);
    }
    sparse_release(inputs->vector_users);
    gpu_free(inputs->job_vectors);
    gpu_free(inputs->features);
    gpu_free(inputs->labels);
    free(inputs->host_runs);
    *inputs = (GpuInputs){0};
}
