#include "worker/report_shapes.h"

#include "common/base/hash.h"

uint64_t report_shape_keys(const Report *report) {
    uint64_t keys = 1 + (report->step != NO_STEP);
    for (int i = 0; i < report->metrics.count; i++) {
        keys = hash_text(keys, report->metrics.items[i].name);
    }
    return keys;
}

ReportShape *report_shape_find(ReportShapes *shapes, uint64_t keys) {
    ReportShape *spare = shapes->items;
    for (ReportShape *shape = spare; shape < shapes->items + REPORT_SHAPE_COUNT; shape++) {
        if (shape->keys == keys) {
            return shape;
        }
        if (shape->marked < spare->marked ||
            (shape->marked == spare->marked && shape->logged < spare->logged)) {
            spare = shape;
        }
    }
    *spare = (ReportShape){.keys = keys};
    return spare;
}

bool report_shape_is_report(const ReportShape *shape) {
    return shape->marked > 2 * shape->logged;
}

bool report_shape_is_log(const ReportShape *shape) {
    return shape->logged >= 2 && shape->logged > 4 * shape->marked;
}
