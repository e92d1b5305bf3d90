#include "tests/support/testing.h"

#include "common/base/text.h"
#include "model/workflow/runs/dataset.h"

#include <stdlib.h>

static const struct {
    const char *dag, *runs;
    int run_count, job_count, edge_count, normal_count;
} workflows[] = {
    {"1000genome", "data/*/1000genome-*", 1220, 57, 129, 199},
    {"nowcast_clustering_8", "data/*/nowcast-clustering-8-*", 1230, 13, 20, 270},
    {"nowcast_clustering_16", "data/*/nowcast-clustering-16-*", 1230, 9, 12, 270},
    {"wind_clustering_casa", "data/*/wind-clustering-*", 1230, 7, 8, 270},
    {"wind_noclustering_casa", "data/*/wind-noclustering-*", 1189, 26, 44, 261},
    {"1000genome_new_2022", "data_new/*/1000-genome-*", 351, 137, 289, 51},
    {"montage", "data_new/*/montage-*", 320, 539, 2838, 51},
};

TEST(every_published_workflow_loads) {
    const char *root = real_data("flowgad");
    for (int i = 0; i < COUNT_OF(workflows); i++) {
        char *text = text_format(
            "{'workflows': [{'dag': '%s/adjacency_list_dags/%s.json', 'runs': ['%s/%s.csv']}]}",
            root, workflows[i].dag, root, workflows[i].runs);
        cJSON *data = test_json(text);
        Error error;
        Dataset *dataset = dataset_load(data, false, &error);
        assert_ok(dataset, &error);
        const Workflow *workflow = dataset->workflows;
        assert_int_equal(workflow->run_count, workflows[i].run_count);
        assert_int_equal(workflow->dag->job_count, workflows[i].job_count);
        assert_int_equal(workflow->dag->edge_count, workflows[i].edge_count);
        int normal_count = 0;
        for (int run = 0; run < workflow->run_count; run++) {
            normal_count += workflow->runs[run].label == CLASS_NORMAL;
        }
        assert_int_equal(normal_count, workflows[i].normal_count);
        dataset_free(dataset);
        cJSON_Delete(data);
        free(text);
    }
}

int main(void) {
    real_data("flowgad");
    setenv("WFHPS_CACHE", "", true);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_published_workflow_loads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
