! krysp from Fortran: a matrix in compressed rows counted from 1, then the same bar as two-node elements with
! its ends held. The answer is 1 2 3 both times.
program solve
    use, intrinsic :: iso_c_binding
    use krysp
    implicit none

    type(c_ptr) :: solver
    type(krysp_report) :: report
    integer(c_int32_t), target :: nodes(2, 4) = reshape([1, 2, 2, 3, 3, 4, 4, 5], [2, 4])
    real(c_double) :: x(3), u(5), stiffness(2, 2, 4)

    call check(krysp_create(solver))
    call check(krysp_set_options(solver, "--ksp cg --rtol 1e-12"))
    call check(krysp_set_csr(solver, 3, [1, 3, 6, 8], [1, 2, 1, 2, 3, 2, 3], &
                             real([2, -1, -1, 2, -1, -1, 2], c_double)))
    call check(krysp_solve(solver, real([0, 0, 4], c_double), x))
    report = krysp_get_report(solver)
    print '(a, 3f9.5)', "x =", x
    print '(3a)', krysp_string(report%ksp), " ", krysp_reason_name(report%reason)

    stiffness = spread(reshape([1, -1, -1, 1], [2, 2]), 3, 4)
    call check(krysp_set_elements(solver, krysp_elements(nodes=5, elements=4, element_nodes=2, &
                                                         connectivity=c_loc(nodes))))
    call check(krysp_set_values(solver, stiffness))
    call check(krysp_set_dirichlet(solver, 2, [1, 5], real([0, 4], c_double)))
    call check(krysp_solve(solver, real([0, 0, 0, 0, 0], c_double), u))
    print '(a, 3f9.5)', "u =", u(2:4)
    call krysp_destroy(solver)

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status == KRYSP_OK) return
        print '(a)', krysp_message(solver)
        error stop
    end subroutine
end program
