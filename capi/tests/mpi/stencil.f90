! Each rank writes the interior of its array, and restarts from its neighbour's, through libhdf5's Fortran library.
program stencil
  use hdf5
  use mpi
  implicit none
  integer(hsize_t), parameter :: inner(2) = [4, 3], outer(2) = [6, 5], corner(2) = [1, 1]
  integer(hid_t) :: file, access, together, stored, in_memory, dataset
  integer :: status, rank, ranks, next, i
  double precision :: cells(6, 5), found(6, 5)

  call mpi_init(status)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, status)
  call mpi_comm_size(MPI_COMM_WORLD, ranks, status)
  cells = reshape([(dble(i + 100 * rank), i = 1, 30)], [6, 5])
  call h5open_f(status); call check()
  call h5pcreate_f(H5P_FILE_ACCESS_F, access, status); call check()
  call h5pset_fapl_mpio_f(access, MPI_COMM_WORLD, MPI_INFO_NULL, status); call check()
  call h5pcreate_f(H5P_DATASET_XFER_F, together, status); call check()
  call h5pset_dxpl_mpio_f(together, H5FD_MPIO_COLLECTIVE_F, status); call check()
  call h5screate_simple_f(2, inner * [ranks, 1], stored, status); call check()
  call h5screate_simple_f(2, outer, in_memory, status); call check()
  call h5sselect_hyperslab_f(in_memory, H5S_SELECT_SET_F, corner, inner, status); call check()

  call h5fcreate_f("stencil.h5", H5F_ACC_TRUNC_F, file, status, access_prp=access); call check()
  call h5dcreate_f(file, "u", H5T_NATIVE_DOUBLE, stored, dataset, status); call check()
  call h5sselect_hyperslab_f(stored, H5S_SELECT_SET_F, inner * [rank, 0], inner, status); call check()
  call h5dwrite_f(dataset, H5T_NATIVE_DOUBLE, cells, outer, status, in_memory, stored, together); call check()
  call h5dclose_f(dataset, status); call check()
  call h5fclose_f(file, status); call check()

  next = mod(rank + 1, ranks)
  call h5fopen_f("stencil.h5", H5F_ACC_RDONLY_F, file, status, access); call check()
  call h5dopen_f(file, "u", dataset, status); call check()
  call h5sselect_hyperslab_f(stored, H5S_SELECT_SET_F, inner * [next, 0], inner, status); call check()
  call h5dread_f(dataset, H5T_NATIVE_DOUBLE, found, outer, status, in_memory, stored, together); call check()
  if (any(found(2:5, 2:4) /= cells(2:5, 2:4) + 100 * (next - rank))) error stop "the values differ"
  call h5dclose_f(dataset, status); call check()
  call h5fclose_f(file, status); call check()
  call h5close_f(status); call check()
  call mpi_finalize(status)

contains

  subroutine check()
    if (status /= 0) error stop "a call failed"
  end subroutine
end program
