! The Fortran 2018 module for krysp. Compile it with your program; krysp.h describes every call.
! A solver is a type(c_ptr). Indices count from 1, and blocks and element matrices come column by column.
! An optional argument that is left out is C's NULL.
module krysp
    use, intrinsic :: iso_c_binding
    implicit none

    enum, bind(c)
        enumerator :: KRYSP_OK = 0, KRYSP_NOT_CONVERGED, KRYSP_BAD_INPUT, KRYSP_OUT_OF_MEMORY
        enumerator :: KRYSP_DEVICE_ERROR, KRYSP_CALLBACK_ERROR
        enumerator :: KRYSP_ALL_STORED = 0, KRYSP_UPPER_STORED, KRYSP_LOWER_STORED
        enumerator :: KRYSP_INVERSE = 0, KRYSP_TRANSPOSE, KRYSP_ROOT, KRYSP_ROOT_TRANSPOSE
        enumerator :: KRYSP_LOWER = 0, KRYSP_UPPER = 1, KRYSP_UNIT_DIAGONAL = 2, KRYSP_TRANSPOSED = 4, KRYSP_ONCE = 8
        enumerator :: KRYSP_GENERAL = 0, KRYSP_SYMMETRIC, KRYSP_POSITIVE_DEFINITE
        enumerator :: KRYSP_X = 0, KRYSP_R, KRYSP_WORK
        enumerator :: KRYSP_UNSOLVED = 0, KRYSP_CONVERGED, KRYSP_ITERATION_LIMIT, KRYSP_BREAKDOWN
        enumerator :: KRYSP_DIVERGED, KRYSP_STAGNATED, KRYSP_INTERRUPTED
    end enum

    type, bind(c) :: krysp_matrix
        integer(c_int64_t) :: rows = 0
        type(c_ptr) :: row_start = c_null_ptr, columns = c_null_ptr, values = c_null_ptr
        integer(c_int) :: row_start_bytes = 4, column_bytes = 4, base = 1, storage = KRYSP_ALL_STORED
        integer(c_int) :: block = 1, column_major = 1
        integer(c_int64_t) :: entries = 0
        type(c_ptr) :: row_indices = c_null_ptr
    end type

    type, bind(c) :: krysp_elements
        integer(c_int64_t) :: nodes = 0, elements = 0
        integer(c_int) :: element_nodes = 0, block = 1
        type(c_ptr) :: connectivity = c_null_ptr, matrices = c_null_ptr
        integer(c_int) :: index_bytes = 4, base = 1, column_major = 1
    end type

    type, bind(c) :: krysp_operator
        type(c_funptr) :: apply = c_null_funptr, apply_transposed = c_null_funptr
        type(c_ptr) :: context = c_null_ptr
        integer(c_int) :: kind = KRYSP_GENERAL, on_device = 0, base = 1
    end type

    type, bind(c) :: krysp_method
        type(c_ptr) :: name = c_null_ptr
        integer(c_int) :: work_vectors = 0
        type(c_funptr) :: iterate = c_null_funptr
        type(c_ptr) :: context = c_null_ptr
        integer(c_int) :: needs_transpose = 0
    end type

    ! Read its texts with krysp_string.
    type, bind(c) :: krysp_report
        integer(c_int) :: reason, iterations
        real(c_double) :: residual, reference, setup_seconds, solve_seconds
        type(c_ptr) :: ksp, pc, ordering, device, tried, hardware
        integer(c_int) :: symmetric, block, levels
        real(c_double) :: shift
        integer(c_int64_t) :: repaired_pivots, failing_row, peak_bytes
        real(c_double) :: inconsistency
    end type

    interface
        integer(c_int) function krysp_create(solver) bind(c)
            import
            type(c_ptr), intent(out) :: solver
        end function
        subroutine krysp_destroy(solver) bind(c)
            import
            type(c_ptr), value :: solver
        end subroutine
        integer(c_int) function krysp_gpu_count() bind(c)
            import
        end function
        integer(c_int) function krysp_set_stream(solver, stream) bind(c)
            import
            type(c_ptr), value :: solver, stream
        end function
        integer(c_int) function krysp_set_matrix(solver, matrix) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_matrix), intent(in) :: matrix
        end function
        integer(c_int) function krysp_set_elements(solver, elements) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_elements), intent(in) :: elements
        end function
        integer(c_int) function krysp_assemble_vector(solver, element_vectors, b) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(in) :: element_vectors(*)
            real(c_double), intent(inout) :: b(*)
        end function
        integer(c_int) function krysp_set_values(solver, values) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(in) :: values(*)
        end function
        integer(c_int) function krysp_update_matrix(solver, matrix) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_matrix), intent(in) :: matrix
        end function
        integer(c_int) function krysp_set_preconditioning_matrix(solver, matrix) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_matrix), intent(in), optional :: matrix
        end function
        integer(c_int) function krysp_set_preconditioning_values(solver, values) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(in) :: values(*)
        end function
        integer(c_int) function krysp_update_preconditioning_matrix(solver, matrix) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_matrix), intent(in), optional :: matrix
        end function
        integer(c_int) function krysp_multiply(solver, x, y) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(in) :: x(*)
            real(c_double), intent(inout) :: y(*)
        end function
        integer(c_int) function krysp_set_dirichlet(solver, count, rows, values) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int32_t), value :: count
            integer(c_int32_t), intent(in) :: rows(*)
            real(c_double), intent(in), optional :: values(*)
        end function
        integer(c_int) function krysp_set_null_space(solver, count, vectors) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: count
            real(c_double), intent(in) :: vectors(*)
        end function
        integer(c_int) function krysp_set_left_null_space(solver, count, vectors) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: count
            real(c_double), intent(in) :: vectors(*)
        end function
        integer(c_int) function krysp_set_near_null_space(solver, count, vectors) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: count
            real(c_double), intent(in) :: vectors(*)
        end function
        integer(c_int) function krysp_set_coordinates(solver, dimensions, nodes, xyz) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: dimensions
            integer(c_int64_t), value :: nodes
            real(c_double), intent(in) :: xyz(*)
        end function
        integer(c_int) function krysp_setup(solver) bind(c)
            import
            type(c_ptr), value :: solver
        end function
        integer(c_int) function krysp_solve(solver, b, x) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(in) :: b(*)
            real(c_double), intent(inout) :: x(*)
        end function
        integer(c_int) function krysp_solve_many(solver, count, b, x) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: count
            real(c_double), intent(in) :: b(*)
            real(c_double), intent(inout) :: x(*)
        end function
        integer(c_int) function krysp_solve_transposed(solver, count, b, x) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: count
            real(c_double), intent(in) :: b(*)
            real(c_double), intent(inout) :: x(*)
        end function
        integer(c_int) function krysp_precondition(solver, part, count, r, z) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: part, count
            real(c_double), intent(in) :: r(*)
            real(c_double), intent(inout) :: z(*)
        end function
        integer(c_int) function krysp_solve_triangular(solver, how, b, x) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: how
            real(c_double), intent(in) :: b(*)
            real(c_double), intent(inout) :: x(*)
        end function
        integer(c_int) function krysp_set_operator(solver, rows, a) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int64_t), value :: rows
            type(krysp_operator), intent(in) :: a
        end function
        integer(c_int) function krysp_set_preconditioner(solver, inverse) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_operator), intent(in), optional :: inverse
        end function
        integer(c_int) function krysp_set_method(solver, method) bind(c)
            import
            type(c_ptr), value :: solver
            type(krysp_method), intent(in), optional :: method
        end function
        integer(c_int) function krysp_set_monitor(solver, monitor, context) bind(c)
            import
            type(c_ptr), value :: solver
            type(c_funptr), value :: monitor
            type(c_ptr), value :: context
        end function
        integer(c_int) function krysp_set_progress(solver, progress, context) bind(c)
            import
            type(c_ptr), value :: solver
            type(c_funptr), value :: progress
            type(c_ptr), value :: context
        end function
        integer(c_int) function krysp_get_iterate(solver, x) bind(c)
            import
            type(c_ptr), value :: solver
            real(c_double), intent(inout) :: x(*)
        end function
        integer(c_int) function krysp_get_history(solver, capacity, residuals, count) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: capacity
            real(c_double), intent(inout) :: residuals(*)
            integer(c_int), intent(out) :: count
        end function
        subroutine krysp_space_multiply(space, transposed, u, v) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int), value :: transposed, u, v
        end subroutine
        subroutine krysp_space_precondition(space, transposed, u, v) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int), value :: transposed, u, v
        end subroutine
        subroutine krysp_space_combine(space, a, u, b, v) bind(c)
            import
            type(c_ptr), value :: space
            real(c_double), value :: a
            integer(c_int), value :: u
            real(c_double), value :: b
            integer(c_int), value :: v
        end subroutine
        real(c_double) function krysp_space_dot(space, u, v) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int), value :: u, v
        end function
    end interface

contains

    ! Unlike C's, it takes indices from 1.
    integer(c_int) function krysp_set_csr(solver, rows, row_start, columns, values) result(status)
        type(c_ptr), intent(in) :: solver
        integer(c_int32_t), intent(in) :: rows
        integer(c_int32_t), intent(in), target :: row_start(*), columns(*)
        real(c_double), intent(in), target :: values(*)
        status = krysp_set_matrix(solver, krysp_matrix(rows, c_loc(row_start), c_loc(columns), c_loc(values)))
    end function

    integer(c_int) function krysp_set_option(solver, name, value) result(status)
        type(c_ptr), intent(in) :: solver
        character(*), intent(in) :: name, value
        interface
            integer(c_int) function c_set_option(solver, name, value) bind(c, name="krysp_set_option")
                import
                type(c_ptr), value :: solver
                character(kind=c_char), intent(in) :: name(*), value(*)
            end function
        end interface
        status = c_set_option(solver, trim(name)//c_null_char, trim(value)//c_null_char)
    end function

    integer(c_int) function krysp_set_options(solver, words) result(status)
        type(c_ptr), intent(in) :: solver
        character(*), intent(in) :: words
        interface
            integer(c_int) function c_set_options(solver, words) bind(c, name="krysp_set_options")
                import
                type(c_ptr), value :: solver
                character(kind=c_char), intent(in) :: words(*)
            end function
        end interface
        status = c_set_options(solver, words//c_null_char)
    end function

    ! A copy, which later calls do not change.
    function krysp_get_report(solver) result(report)
        type(c_ptr), intent(in) :: solver
        type(krysp_report) :: report
        type(krysp_report), pointer :: current
        interface
            type(c_ptr) function c_get_report(solver) bind(c, name="krysp_get_report")
                import
                type(c_ptr), value :: solver
            end function
        end interface
        call c_f_pointer(c_get_report(solver), current)
        report = current
    end function

    function krysp_string(pointer) result(text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        interface
            integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(pointer, letters, [c_strlen(pointer)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end function

    function krysp_message(solver) result(text)
        type(c_ptr), intent(in) :: solver
        character(:), allocatable :: text
        interface
            type(c_ptr) function c_message(solver) bind(c, name="krysp_message")
                import
                type(c_ptr), value :: solver
            end function
        end interface
        text = krysp_string(c_message(solver))
    end function

    function krysp_reason_name(reason) result(text)
        integer(c_int), intent(in) :: reason
        character(:), allocatable :: text
        interface
            type(c_ptr) function c_reason_name(reason) bind(c, name="krysp_reason_name")
                import
                integer(c_int), value :: reason
            end function
        end interface
        text = krysp_string(c_reason_name(reason))
    end function

    function krysp_version() result(text)
        character(:), allocatable :: text
        interface
            type(c_ptr) function c_version() bind(c, name="krysp_version")
                import
            end function
        end interface
        text = krysp_string(c_version())
    end function
end module
