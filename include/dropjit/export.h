#pragma once

/** @file
 * The macro that marks the library's public symbols. */

/** Exports a declaration from the shared library. Every other symbol is hidden. */
#define DROPJIT_API __attribute__((visibility("default")))
