// Stands in for the rest of this folder in a build without CUDA.
#include "model/gpu/attach.h"

#include <stdlib.h>

bool gpu_check_build(Error *error) {
    return error_usage(error, "this wfhps was built without CUDA; build it with -DWFHPS_CUDA=ON");
}

bool gpu_prepare(Error *error) {
    return gpu_check_build(error);
}

void gpu_attach(Gcn *gcn) {
    (void)gcn;
    abort(); // gpu_prepare never succeeds
}
