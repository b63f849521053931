/* The interface of a matrix element plug-in: a shared library that defines unsmear_matrix_element.
 * This header is C99 and C++, and a plug-in links nothing of unsmear. */

#ifndef UNSMEAR_PLUGIN_H
#define UNSMEAR_PLUGIN_H

#include <stddef.h>

#define UNSMEAR_PLUGIN_ABI 1

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char* name;
  double value;      /* The default. */
  const char* fixed; /* NULL, or why it cannot be changed, as in "it sets an outgoing mass". */
} unsmear_parameter;

/* One choice of flavours in one beam order. The mirrored order is a subprocess of its own. */
typedef struct {
  /* PDG codes of the parton along +z, the one along -z, and the outgoing particles. Only `simulate`
   * needs the outgoing ones; 0 stands for one that is not known. */
  const int* pdg;
  /* NULL, or a colour and an anticolour tag for each of those particles, as in an LHE file. Only
   * `simulate` needs them, and only where more than one colour flow is possible. */
  const int* colours;
} unsmear_subprocess;

typedef struct {
  int abi; /* UNSMEAR_PLUGIN_ABI. It stays the first member in every version. */
  const char* name;
  size_t n_outgoing;
  const double* masses; /* Of the outgoing particles [GeV]. The incoming ones are massless. */
  size_t n_subprocesses;
  const unsmear_subprocess* subprocesses;
  size_t n_parameters;
  const unsmear_parameter* parameters;

  /* Computes |M|^2 [GeV^(8 - 2 (2 + n_outgoing))], summed over final and averaged over initial
   * spins and colours, with 1/k! for k identical outgoing particles, and without flux or PDFs.
   *
   *   momenta[n_points][2 + n_outgoing][4]  (E, px, py, pz) in the laboratory frame [GeV]
   *   values[n_rows][n_parameters]          every parameter, at each parameter point
   *   out[n_points][n_rows][n_subprocesses]
   *
   * It is called from many threads at once. It returns NULL, or on failure a message that stays
   * valid until the thread's next call. */
  const char* (*evaluate)(size_t n_points, const double* momenta, size_t n_rows,
                          const double* values, double* out);
} unsmear_plugin;

/* All that the result points to must last as long as the library. NULL reports a failure. */
__attribute__((visibility("default"))) const unsmear_plugin* unsmear_matrix_element(void);

#ifdef __cplusplus
}
#endif

#endif
