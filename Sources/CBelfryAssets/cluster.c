#include "assets.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

const char *const belfry_cluster_script = (const char[]){
#embed "../BelfryCluster/bucket.lua" suffix(, 0)
};
