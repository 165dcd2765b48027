/* krysp as a PETSc preconditioner and Krylov method, for programs that link libkrysp_petsc.
 * Any other program loads it with -dll_append and needs nothing from here. */
#ifndef KRYSP_PETSC_H
#define KRYSP_PETSC_H

#include <petscksp.h>

#define PCKRYSP "krysp"
#define KSPKRYSP "krysp"

/* Makes both types known. Call it after PetscInitialize, on every rank of PETSC_COMM_WORLD. */
PETSC_EXTERN PetscErrorCode KryspRegister(void);

/* PCKryspSetOption(pc, "type", "ic0") does what -pc_krysp_type ic0 does. Other types of PC ignore it. */
PETSC_EXTERN PetscErrorCode PCKryspSetOption(PC pc, const char name[], const char value[]);

/* The same for -ksp_krysp_NAME. */
PETSC_EXTERN PetscErrorCode KSPKryspSetOption(KSP ksp, const char name[], const char value[]);

#endif
