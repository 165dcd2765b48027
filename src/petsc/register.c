/* The plugin's entry points. */
#include "plugin.h"

Events events;
PetscMPIInt rank_on_node;
static bool registered;

static PetscErrorCode forget(void) {
    registered = false;
    return PETSC_SUCCESS;
}

/* Found now, because a block's PC is made on one rank and cannot ask the others. */
static PetscErrorCode find_rank_on_node(void) {
#if defined(PETSC_HAVE_MPI_PROCESS_SHARED_MEMORY)
    MPI_Comm node;
    PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    PetscCallMPI(MPI_Comm_rank(node, &rank_on_node));
    PetscCallMPI(MPI_Comm_free(&node));
#else
    PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank_on_node));
#endif
    return PETSC_SUCCESS;
}

static PetscErrorCode register_events(void) {
    PetscClassId id;
    PetscCall(PetscClassIdRegister("krysp", &id));
    PetscCall(PetscLogEventRegister("KryspMatrix", id, &events.matrix));
    PetscCall(PetscLogEventRegister("KryspValues", id, &events.values));
    PetscCall(PetscLogEventRegister("KryspSetUp", id, &events.setup));
    PetscCall(PetscLogEventRegister("KryspApply", id, &events.apply));
    PetscCall(PetscLogEventRegister("KryspSolve", id, &events.solve));
    return PETSC_SUCCESS;
}

PetscErrorCode KryspRegister(void) {
    if (registered) return PETSC_SUCCESS;
    registered = true;
    PetscCall(PetscRegisterFinalize(forget));
    PetscCall(find_rank_on_node());
    PetscCall(register_events());
    PetscCall(PCRegister(PCKRYSP, pc_create));
    PetscCall(KSPRegister(KSPKRYSP, ksp_create));
    return PETSC_SUCCESS;
}

/* -dll_append finds this by the name of the library's file. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_krysp_petsc(void);
PetscErrorCode PetscDLLibraryRegister_krysp_petsc(void) { return KryspRegister(); }
