#pragma once

#include <stddef.h>

typedef struct {
    const unsigned char *_Nonnull bytes;
    ptrdiff_t count;
} belfry_embedded_file;

extern const belfry_embedded_file belfry_resume_script;
