/* Batched dropout and its backward from C: each row gets its own mask, and none is stored. */

#include <dropjit/dropjit.h>

#include <stdio.h>
#include <stdlib.h>

enum { rows = 4, columns = 16 };

static void check(dropjit_status status) {
  if (status == DROPJIT_OK) return;
  fprintf(stderr, "%s\n", dropjit_last_error());
  exit(EXIT_FAILURE);
}

/* dropjit_tensor is DLPack's DLTensor. */
static dropjit_tensor matrix(float* data) {
  static int64_t shape[] = {rows, columns};
  return (dropjit_tensor){.data = data,
                          .device = {DROPJIT_DL_CPU, 0},
                          .ndim = 2,
                          .dtype = {DROPJIT_DL_FLOAT, 32, 1},
                          .shape = shape};
}

int main(void) {
  float x[rows * columns], y[rows * columns], gradient[rows * columns];
  for (int i = 0; i < rows * columns; ++i) {
    x[i] = 3;
    gradient[i] = 5;
  }
  const dropjit_key seed = dropjit_make_key(42);
  const dropjit_tensor key = dropjit_key_tensor(&seed);
  const dropjit_tensor in = matrix(x), out = matrix(y), grad = matrix(gradient);
  const int32_t in_dims[] = {DROPJIT_UNBATCHED, 0}; /* Of the key and of x. */
  const dropjit_options options = {.size = sizeof options,
                                   .in_dims = in_dims,
                                   .in_dims_count = 2,
                                   .randomness = DROPJIT_RANDOMNESS_DIFFERENT};

  dropjit_runtime* runtime = NULL;
  check(dropjit_runtime_create(NULL, &runtime));
  check(dropjit_dropout(runtime, DROPJIT_DROPOUT, &key, &in, 0.5, &out, &options));
  check(dropjit_dropout_backward(runtime, DROPJIT_DROPOUT, &key, &grad, 0.5, &grad, &options));
  dropjit_runtime_destroy(runtime);

  int kept = 0, dropped = 0;
  for (int i = 0; i < rows * columns; ++i) {
    printf("%g%c", y[i], i % columns == columns - 1 ? '\n' : ' ');
    kept += y[i] == 6 && gradient[i] == 10;
    dropped += y[i] == 0 && gradient[i] == 0;
  }
  return kept > 16 && dropped > 16 && kept + dropped == rows * columns ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
}
