/* A matrix element plug-in: q qbar -> mu- mu+ through a left-handed contact interaction,
 *
 *   L = (4 pi / lambda^2) (qbar_L gamma^mu q_L) (mubar_L gamma_mu mu_L),   for q = u, d.
 *
 * cc -O2 -shared -fPIC -I PREFIX/include contact.c -o contact.so */

#include <unsmear/physics/plugin.h>

static const double masses[] = {0, 0};
static const int pdg[4][4] = {
    {2, -2, 13, -13}, {1, -1, 13, -13}, {-2, 2, 13, -13}, {-1, 1, 13, -13}};
/* One quark line has only one colour flow, which need not be given. */
static const unsmear_subprocess subprocesses[] = {
    {pdg[0], NULL}, {pdg[1], NULL}, {pdg[2], NULL}, {pdg[3], NULL}};
static const unsmear_parameter parameters[] = {{"lambda", 10000, NULL}};

static double dot(const double* a, const double* b) {
  return a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3];
}

static const char* evaluate(size_t n_points, const double* momenta, size_t n_rows,
                            const double* values, double* out) {
  for (size_t point = 0; point < n_points; ++point) {
    const double *first = momenta + 16 * point, *second = first + 4, *antimuon = first + 12;
    for (size_t row = 0; row < n_rows; ++row) {
      if (values[row] <= 0) return "lambda must be positive";
      const double coupling = 4 * 3.14159265358979324 / (values[row] * values[row]);
      for (int i = 0; i < 4; ++i) {
        /* The one helicity amplitude is 2 u times the coupling. Spins average to 1/4, colours to
         * 1/3. */
        const double u = -2 * dot(pdg[i][0] > 0 ? first : second, antimuon);
        *out++ = coupling * coupling * u * u / 3;
      }
    }
  }
  return NULL;
}

const unsmear_plugin* unsmear_matrix_element(void) {
  static const unsmear_plugin plugin = {.abi = UNSMEAR_PLUGIN_ABI,
                                        .name = "contact",
                                        .n_outgoing = 2,
                                        .masses = masses,
                                        .n_subprocesses = 4,
                                        .subprocesses = subprocesses,
                                        .n_parameters = 1,
                                        .parameters = parameters,
                                        .evaluate = evaluate};
  return &plugin;
}
