/* The library's options table as PETSc options: fsai-power is -pc_krysp_fsai_power. The options that say
 * when a solve stops are left out, since PETSc has its own. */
#include "plugin.h"
#include <string.h>

enum { LONGEST_NAME = 128, LONGEST_TEXT = 1024 };

static const char *const prefixes[] = {[OF_PC] = "-pc_krysp_", [OF_KSP] = "-ksp_krysp_"};

static bool belongs(const krysp_option *option, Owner owner) {
    if (owner == OF_KSP) return option->scope == KRYSP_FOR_METHOD;
    return option->scope == KRYSP_FOR_PRECONDITIONER || option->scope == KRYSP_FOR_DEVICE;
}

static bool is_type(const char *name) { return !strcmp(name, "pc") || !strcmp(name, "ksp"); }

static void spell(const char *prefix, const char *name, char spelled[LONGEST_NAME]) {
    snprintf(spelled, LONGEST_NAME, "%s%s", prefix, is_type(name) ? "type" : name);
    for (char *c = spelled + strlen(prefix); *c; c++)
        if (*c == '-') *c = '_';
}

const char *settings_value(const Setting *settings, const char *name) {
    for (; settings; settings = settings->next)
        if (!strcmp(settings->name, name)) return settings->value;
    const krysp_option *option;
    for (int k = 0; (option = krysp_option_at(k)); k++)
        if (!strcmp(option->name, name)) return option->initial;
    return "";
}

/* A solver without a matrix judges the value, so that a mistake shows where it is made. */
static PetscErrorCode validate(const krysp_option *option, Owner owner, const char *value) {
    char flag[LONGEST_NAME], message[LONGEST_TEXT];
    krysp_solver *judge;
    PetscCheck(krysp_create(&judge) == KRYSP_OK, PETSC_COMM_SELF, PETSC_ERR_MEM, "krysp: out of memory");
    const krysp_status status = krysp_set_option(judge, option->name, value);
    snprintf(message, sizeof message, "%s", krysp_message(judge));
    krysp_destroy(judge);
    spell(prefixes[owner], option->name, flag);
    PetscCheck(status == KRYSP_OK, PETSC_COMM_SELF, error_code(status), "%s: %s", flag, message);
    return PETSC_SUCCESS;
}

static PetscErrorCode store(Setting **settings, Owner owner, const krysp_option *option, const char *value,
                            bool *changed) {
    while (*settings && (*settings)->name != option->name) settings = &(*settings)->next;
    if (*settings && !strcmp((*settings)->value, value)) return PETSC_SUCCESS;
    PetscCall(validate(option, owner, value));
    if (!*settings) PetscCall(PetscNew(settings));
    (*settings)->name = option->name;
    PetscCall(PetscFree((*settings)->value));
    PetscCall(PetscStrallocpy(value, &(*settings)->value));
    *changed = true;
    return PETSC_SUCCESS;
}

PetscErrorCode settings_set(Setting **settings, Owner owner, const char *name, const char *value,
                            bool *changed) {
    PetscCheck(name && value, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "An option needs a name and a value");
    const krysp_option *option;
    for (int k = 0; (option = krysp_option_at(k)); k++) {
        char spelled[LONGEST_NAME];
        spell("", option->name, spelled);
        if (belongs(option, owner) && !strcmp(spelled, name))
            return store(settings, owner, option, value, changed);
    }
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "There is no option %s%s; -help lists them",
            prefixes[owner], name);
}

static PetscErrorCode describe(const krysp_option *option, char text[LONGEST_TEXT]) {
    PetscCall(PetscStrncpy(text, option->help, LONGEST_TEXT));
    const char *choice;
    for (int k = 0; (choice = krysp_option_choice(option->name, k)); k++) {
        PetscCall(PetscStrlcat(text, k == 0 ? " (one of) " : " ", LONGEST_TEXT));
        PetscCall(PetscStrlcat(text, choice, LONGEST_TEXT));
    }
    return PETSC_SUCCESS;
}

PetscErrorCode settings_from_options(Setting **settings, Owner owner, OptionItems items, bool *changed) {
    OptionItems PetscOptionsObject = items; /* the name that PETSc's macros use */
    PetscOptionsHeadBegin(PetscOptionsObject, "krysp options");
    const krysp_option *option;
    for (int k = 0; (option = krysp_option_at(k)); k++) {
        if (!belongs(option, owner)) continue;
        char flag[LONGEST_NAME], text[LONGEST_TEXT], value[LONGEST_NAME] = "";
        PetscBool given;
        spell(prefixes[owner], option->name, flag);
        PetscCall(describe(option, text));
        PetscCall(PetscOptionsString(flag, text, owner == OF_PC ? "PCKryspSetOption" : "KSPKryspSetOption",
                                     settings_value(*settings, option->name), value, sizeof value, &given));
        if (given) PetscCall(store(settings, owner, option, value, changed));
    }
    PetscOptionsHeadEnd();
    return PETSC_SUCCESS;
}

PetscErrorCode settings_restore_defaults(Owner owner, krysp_solver *solver) {
    const krysp_option *option;
    for (int k = 0; (option = krysp_option_at(k)); k++)
        if (belongs(option, owner))
            KRYSP_CALL(solver, krysp_set_option(solver, option->name, option->initial));
    return PETSC_SUCCESS;
}

PetscErrorCode settings_apply(const Setting *settings, krysp_solver *solver) {
    for (; settings; settings = settings->next)
        KRYSP_CALL(solver, krysp_set_option(solver, settings->name, settings->value));
    return PETSC_SUCCESS;
}

PetscErrorCode settings_view(const Setting *settings, PetscViewer viewer) {
    for (; settings; settings = settings->next) {
        char spelled[LONGEST_NAME];
        spell("", settings->name, spelled);
        PetscCall(PetscViewerASCIIPrintf(viewer, "  option %s: %s\n", spelled, settings->value));
    }
    return PETSC_SUCCESS;
}

PetscErrorCode settings_destroy(Setting **settings) {
    while (*settings) {
        Setting *first = *settings;
        *settings = first->next;
        PetscCall(PetscFree(first->value));
        PetscCall(PetscFree(first));
    }
    return PETSC_SUCCESS;
}
