/* Traces layer_norm(dropout(x + bias) + residual) and its backward in plain C, runs both on two
 * shapes, and checks them against loops in double precision. */

#include <dropjit/dropjit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double epsilon = 1e-5;

/* Tracing. The first call that fails also fails the trace, so none of these needs a check. */

static dropjit_value add(dropjit_value a, dropjit_value b) {
  dropjit_value sum;
  dropjit_apply("add", (dropjit_value[]){a, b}, 2, NULL, 0, &sum, 1, NULL);
  return sum;
}

static dropjit_value dropout(dropjit_value key, dropjit_value x, dropjit_value p) {
  const dropjit_setting train = {.kind = DROPJIT_SETTING_BOOL, .integer = 1};
  dropjit_value y;
  dropjit_apply("dropout", (dropjit_value[]){key, x, p}, 3, &train, 1, &y, 1, NULL);
  return y;
}

static dropjit_value layer_norm(dropjit_value x) {
  const dropjit_value no_weight = 0, no_bias = 0;
  dropjit_value eps, y;
  dropjit_constant(&(dropjit_argument){.kind = DROPJIT_ARGUMENT_REAL, .real = epsilon}, &eps);
  dropjit_apply("layer_norm", (dropjit_value[]){x, no_weight, no_bias, eps}, 4, NULL, 0, &y, 1,
                NULL);
  return y;
}

/* What the block uses but is not differentiated by. */
struct Draw {
  dropjit_value key, p;
};

/* (x, bias, residual) -> y */
static dropjit_status block(void* context, const dropjit_value* in, int32_t count) {
  (void)count;
  const struct Draw* draw = context;
  const dropjit_value x = in[0], bias = in[1], residual = in[2];
  const dropjit_value y = layer_norm(add(dropout(draw->key, add(x, bias), draw->p), residual));
  return dropjit_return(&y, 1);
}

/* (key, p, x, bias, residual) -> y */
static dropjit_status forward(void* context, const dropjit_value* in, int32_t count) {
  (void)context;
  return block(&(struct Draw){in[0], in[1]}, &in[2], count - 2);
}

/* (key, p, x, bias, residual, grad_y) -> (grad_x, grad_bias, grad_residual)
 * The mask is drawn again from the key, so the forward call stores nothing. */
static dropjit_status backward(void* context, const dropjit_value* in, int32_t count) {
  (void)context, (void)count;
  struct Draw draw = {in[0], in[1]};
  dropjit_function *of_primals, *pullback;
  dropjit_value y, gradients[3];
  dropjit_function_create(block, 3, &draw, NULL, &of_primals);
  dropjit_vjp(of_primals, &in[2], 3, &y, 1, NULL, &pullback);
  dropjit_apply_function(pullback, &in[5], 1, gradients, 3, NULL);
  dropjit_function_destroy(pullback);
  dropjit_function_destroy(of_primals);
  return dropjit_return(gradients, 3);
}

/* The data, and the same mathematics by hand. */

enum { most_columns = 96, most_elements = 8 * most_columns };

struct Step {
  int64_t rows, columns;
  double p;
  float x[most_elements], bias[most_columns], residual[most_elements], grad_y[most_elements];
  float y[most_elements];
  float grad_x[most_elements], grad_bias[most_columns], grad_residual[most_elements];
  float factor[most_elements]; /* What dropout multiplies by: 0 or 1 / (1 - p). */
};

static int differs(double actual, double expected) { return !(fabs(actual - expected) < 1e-4); }

static int count_errors(const struct Step* s) {
  const double width = (double)s->columns;
  double grad_bias[most_columns] = {0};
  int errors = 0;
  for (int64_t row = 0; row < s->rows * s->columns; row += s->columns) {
    double z[most_columns], mean = 0, variance = 0, mean_grad = 0, mean_grad_z = 0;
    for (int64_t j = 0; j < s->columns; ++j) {
      z[j] = ((double)s->x[row + j] + s->bias[j]) * s->factor[row + j] + s->residual[row + j];
      mean += z[j] / width;
    }
    for (int64_t j = 0; j < s->columns; ++j) variance += (z[j] - mean) * (z[j] - mean) / width;
    const double deviation = sqrt(variance + epsilon);
    for (int64_t j = 0; j < s->columns; ++j) {
      z[j] = (z[j] - mean) / deviation;
      mean_grad += s->grad_y[row + j] / width;
      mean_grad_z += s->grad_y[row + j] * z[j] / width;
    }
    for (int64_t j = 0; j < s->columns; ++j) {
      const double grad = (s->grad_y[row + j] - mean_grad - z[j] * mean_grad_z) / deviation;
      errors += differs(s->y[row + j], z[j]) + differs(s->grad_residual[row + j], grad) +
                differs(s->grad_x[row + j], grad * s->factor[row + j]);
      grad_bias[j] += grad * s->factor[row + j];
    }
  }
  for (int64_t j = 0; j < s->columns; ++j) errors += differs(s->grad_bias[j], grad_bias[j]);
  return errors;
}

/* Calling. */

static void check(dropjit_status status) {
  if (status == DROPJIT_OK) return;
  fprintf(stderr, "%s\n", dropjit_last_error());
  exit(EXIT_FAILURE);
}

static dropjit_compiled* compile(dropjit_runtime* runtime, const char* name, dropjit_body body,
                                 int32_t argument_count) {
  const dropjit_jit_options options = {.size = sizeof options, .name = name};
  dropjit_function* function;
  dropjit_compiled* compiled;
  check(dropjit_function_create(body, argument_count, NULL, NULL, &function));
  check(dropjit_jit(runtime, function, &options, &compiled));
  dropjit_function_destroy(function);
  return compiled;
}

static dropjit_tensor view(float* data, int32_t ndim, int64_t* shape) {
  return (dropjit_tensor){.data = data,
                          .device = {DROPJIT_DL_CPU, 0},
                          .ndim = ndim,
                          .dtype = {DROPJIT_DL_FLOAT, 32, 1},
                          .shape = shape};
}

static void run(dropjit_runtime* runtime, const dropjit_compiled* run_forward,
                const dropjit_compiled* run_backward, struct Step* s) {
  int64_t shape[] = {s->rows, s->columns};
  const dropjit_key seed = dropjit_make_key(42);
  const dropjit_tensor key = dropjit_key_tensor(&seed);
  const dropjit_tensor x = view(s->x, 2, shape), grad_x = view(s->grad_x, 2, shape);
  const dropjit_tensor y = view(s->y, 2, shape), grad_y = view(s->grad_y, 2, shape);
  const dropjit_tensor bias = view(s->bias, 1, &s->columns);
  const dropjit_tensor grad_bias = view(s->grad_bias, 1, &s->columns);
  const dropjit_tensor residual = view(s->residual, 2, shape);
  const dropjit_tensor grad_residual = view(s->grad_residual, 2, shape);

  const dropjit_argument p = {.kind = DROPJIT_ARGUMENT_REAL, .real = s->p};
  const dropjit_argument in[] = {{.tensor = &key},      p,
                                 {.tensor = &x},        {.tensor = &bias},
                                 {.tensor = &residual}, {.tensor = &grad_y}};
  const dropjit_tensor* gradients[] = {&grad_x, &grad_bias, &grad_residual};
  check(dropjit_call(run_forward, in, 5, (const dropjit_tensor*[]){&y}, 1, NULL));
  check(dropjit_call(run_backward, in, 6, gradients, 3, NULL));

  /* A mask depends only on the key and the position, so a plain dropout of ones reveals it. */
  const dropjit_tensor factor = view(s->factor, 2, shape);
  check(dropjit_dropout(runtime, DROPJIT_DROPOUT, &key, &factor, s->p, &factor, NULL));
}

int main(void) {
  dropjit_runtime* runtime;
  check(dropjit_runtime_create(NULL, &runtime));
  dropjit_compiled* run_forward = compile(runtime, "block", forward, 5);
  dropjit_compiled* run_backward = compile(runtime, "block_backward", backward, 6);

  int errors = 0;
  struct Step steps[] = {{.rows = 8, .columns = 96, .p = 0.1},
                         {.rows = 3, .columns = 37, .p = 0.5}};
  for (struct Step* s = steps; s < steps + 2; ++s) {
    for (int i = 0; i < s->rows * s->columns; ++i) {
      s->x[i] = (float)sin(i);
      s->bias[i % s->columns] = (float)cos(2 * i);
      s->residual[i] = (float)sin(3 * i);
      s->grad_y[i] = (float)cos(5 * i);
      s->factor[i] = 1;
    }
    run(runtime, run_forward, run_backward, s);
    const int wrong = count_errors(s);
    printf("[%d, %d] at p = %g: %d wrong numbers\n", (int)s->rows, (int)s->columns, s->p, wrong);
    errors += wrong;
  }

  dropjit_compiled_destroy(run_backward);
  dropjit_compiled_destroy(run_forward);
  dropjit_runtime_destroy(runtime);
  return errors == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
