! The interior of an array with ghost cells, through libhdf5's Fortran library.
program field
  use hdf5
  implicit none
  type(h5o_info_t), target :: info
  integer(hsize_t), parameter :: inner(2) = [4, 3], outer(2) = [6, 5], corner(2) = [1, 1]
  integer(hid_t) :: file, list, stored, in_memory, dataset
  integer :: status, i
  double precision :: cells(6, 5), found(4, 3)

  cells = reshape([(dble(i), i = 1, 30)], [6, 5])
  call h5open_f(status); call check()
  call h5fcreate_f("field.h5", H5F_ACC_TRUNC_F, file, status); call check()
  call h5pcreate_f(H5P_DATASET_CREATE_F, list, status); call check()
  call h5pset_chunk_f(list, 2, inner, status); call check()
  call h5pset_deflate_f(list, 4, status); call check()
  call h5screate_simple_f(2, inner, stored, status); call check()
  call h5screate_simple_f(2, outer, in_memory, status); call check()
  call h5sselect_hyperslab_f(in_memory, H5S_SELECT_SET_F, corner, inner, status); call check()
  call h5dcreate_f(file, "u", H5T_IEEE_F32BE, stored, dataset, status, list); call check()
  call h5dwrite_f(dataset, H5T_NATIVE_DOUBLE, cells, outer, status, in_memory); call check()
  call h5dclose_f(dataset, status); call check()
  call h5fclose_f(file, status); call check()

  call h5fopen_f("field.h5", H5F_ACC_RDONLY_F, file, status); call check()
  call h5dopen_f(file, "u", dataset, status); call check()
  call h5dread_f(dataset, H5T_NATIVE_DOUBLE, found, inner, status); call check()
  if (any(found /= cells(2:5, 2:4))) error stop "the values differ"
  call h5oget_info_by_name_f(file, "u", info, status); call check()
  if (info%type /= H5O_TYPE_DATASET_F) error stop "it is no dataset"
  call h5close_f(status); call check()

contains

  subroutine check()
    if (status /= 0) error stop "a call failed"
  end subroutine
end program
