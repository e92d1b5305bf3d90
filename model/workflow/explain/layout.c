#include "model/workflow/explain/layout.h"

#include <math.h>
#include <stdlib.h>

enum { SWEEPS = 5 };

typedef struct {
    JobPosition place;
    int job;
} LayoutEntry;

static int compare_entries(const void *a, const void *b) {
    const LayoutEntry *first = a;
    const LayoutEntry *second = b;
    if (first->place.column != second->place.column) {
        return first->place.column - second->place.column;
    }
    int order = (first->place.row > second->place.row) - (first->place.row < second->place.row);
    return order != 0 ? order : first->job - second->job;
}

static void choose_columns(const Dag *dag, const bool *shown, JobPosition *places) {
    for (int i = 0; i < dag->job_count; i++) {
        int job = dag->order[i];
        for (int e = dag->first_edges[job]; shown[job] && e < dag->first_edges[job + 1]; e++) {
            JobPosition *child = &places[dag->edges[e].child];
            if (child->column <= places[job].column) {
                child->column = places[job].column + 1;
            }
        }
    }
}

// Keeps each column's order, and spreads its jobs evenly over the height of the fullest column.
static void spread_rows(LayoutEntry *entries, int count, JobPosition *places) {
    qsort(entries, count, sizeof *entries, compare_entries);
    int *sizes = memory_new(entries[count - 1].place.column + 1, sizeof *sizes);
    double height = 0;
    for (int i = 0; i < count; i++) {
        height = fmax(height, ++sizes[entries[i].place.column]);
    }
    for (int i = 0, position = 0; i < count; i++) {
        int column = entries[i].place.column;
        position = i > 0 && entries[i - 1].place.column == column ? position + 1 : 0;
        places[entries[i].job].row = (position + 0.5) * height / sizes[column] - 0.5;
    }
    free(sizes);
}

// Aims each job at the mean row of its parents, or of its children, so that few edges cross.
static void aim_rows(const Dag *dag, const bool *shown, const JobPosition *places, bool at_parents,
                     LayoutEntry *entries, int count) {
    double *sums = memory_new(dag->job_count, sizeof *sums);
    int *degrees = memory_new(dag->job_count, sizeof *degrees);
    for (const DagEdge *edge = dag->edges; edge < dag->edges + dag->edge_count; edge++) {
        if (shown[edge->parent] && shown[edge->child]) {
            int job = at_parents ? edge->child : edge->parent;
            sums[job] += places[at_parents ? edge->parent : edge->child].row;
            degrees[job]++;
        }
    }
    for (int i = 0; i < count; i++) {
        int job = entries[i].job;
        // A little of its own row keeps the order of jobs with the same neighbours.
        entries[i].place.row = (sums[job] + 0.01 * places[job].row) / (degrees[job] + 0.01);
    }
    free(sums);
    free(degrees);
}

JobPosition *layout_place(const Dag *dag, const bool *shown) {
    JobPosition *places = memory_new(dag->job_count, sizeof *places);
    choose_columns(dag, shown, places);
    LayoutEntry *entries = memory_new(dag->job_count, sizeof *entries);
    int count = 0;
    for (int job = 0; job < dag->job_count; job++) {
        if (shown[job]) {
            entries[count++] = (LayoutEntry){places[job], job};
        }
    }
    for (int sweep = 0; count > 0 && sweep <= SWEEPS; sweep++) {
        spread_rows(entries, count, places);
        aim_rows(dag, shown, places, sweep % 2 == 0, entries, count);
    }
    free(entries);
    return places;
}
