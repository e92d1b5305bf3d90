#include "model/telemetry/learning/course.h"

#include "common/os/threads.h"

#include <stdlib.h>

struct Course {
    int node_count;
    Lesson **lessons;   // NULL for a node with too little history
    Profile **profiles; // as trained so far
    Threads *threads;
    int epochs; // in the present call of course_advance
};

Course *course_create(const Series *history, const TelemetrySettings *settings,
                      const Catalog *catalog, uint64_t seed, int threads, Error *error) {
    Course *course = memory_new(1, sizeof *course);
    course->node_count = catalog->nodes.count;
    course->lessons = memory_new(course->node_count, sizeof(Lesson *));
    course->profiles = memory_new(course->node_count, sizeof(Profile *));
    int taught = 0;
    for (int node = 0; node < course->node_count; node++) {
        LessonPlan plan = {.series = &history[node],
                           .rows = history[node].count,
                           .recent = history[node].count,
                           .seed = seed,
                           .node = node};
        course->lessons[node] = lesson_create(&plan, settings, catalog);
        taught += course->lessons[node] != NULL;
    }
    if (taught == 0) {
        error_set(error, ERROR_USAGE,
                  "the history has too few runs of %d unbroken rows to learn from",
                  settings->window);
        course_free(course);
        return NULL;
    }
    course->threads = threads_create(threads < taught ? threads : taught);
    return course;
}

void course_free(Course *course) {
    if (!course) {
        return;
    }
    for (int node = 0; node < course->node_count; node++) {
        lesson_free(course->lessons[node]);
        profile_free(course->profiles[node]);
    }
    if (course->threads) {
        threads_destroy(course->threads);
    }
    free(course->lessons);
    free(course->profiles);
    free(course);
}

static void advance_node(void *context, int node, int thread) {
    (void)thread;
    Course *course = context;
    Lesson *lesson = course->lessons[node];
    if (lesson) {
        for (int epoch = 0; epoch < course->epochs; epoch++) {
            lesson_advance(lesson);
        }
        profile_free(course->profiles[node]);
        course->profiles[node] = lesson_profile(lesson);
    }
}

void course_advance(Course *course, int epochs) {
    course->epochs = epochs;
    threads_run(course->threads, course->node_count, advance_node, NULL, course);
}

bool course_teach(Course *course, Monitor *monitor, Error *error) {
    for (int node = 0; node < course->node_count; node++) {
        if (course->profiles[node]) {
            monitor_teach(monitor, node, profile_copy(course->profiles[node]),
                          lesson_rows(course->lessons[node]));
        } else if (course->lessons[node]) {
            return error_fail(error, "training diverged on %s; lower model.learning_rate",
                              monitor->catalog->nodes.items[node]);
        }
    }
    // The history of one node stands for any.
    monitor->lends = monitor->watch_count == 1;
    return true;
}
