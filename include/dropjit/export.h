#pragma once

/** Marks a declaration as part of the shared library's interface. All else is hidden. */
#define DROPJIT_API __attribute__((visibility("default")))
