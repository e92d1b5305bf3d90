// A set of names, each numbered in the order that it was added.
#pragma once

#include <stddef.h>

// Start from a zeroed one.
typedef struct {
    char **items;
    int count;
    size_t capacity;
    int *slots; // a hash table of numbers plus one
    size_t slot_count;
} Names;

void names_free(Names *names);
// -1 if absent.
int names_find(const Names *names, const char *name);
// Finds it, or else adds it.
int names_intern(Names *names, const char *name);
// Copies a name that is not yet there.
int names_add(Names *names, const char *name);
