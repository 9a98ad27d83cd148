//! Each piece of advice as code, in the program's own language.

use crate::schema::Language;

fn list(sides: impl Iterator<Item = u64>) -> String {
    sides.map(|side| side.to_string()).collect::<Vec<_>>().join(", ")
}

fn mebibytes(bytes: f64) -> u64 {
    (bytes / f64::from(1 << 20)).ceil().max(1.0) as u64
}

/// The first of `names` that stands for a plain number such as `float32`, in the order of [`NUMBERS`].
fn number_type(name: &str, names: [&'static str; 10]) -> Option<&'static str> {
    const NUMBERS: [&str; 10] =
        ["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];
    NUMBERS.iter().position(|known| *known == name).map(|at| names[at])
}

impl Language {
    /// The spellings are in the order of the variants.
    pub(super) fn pick(self, spellings: [&str; 7]) -> String {
        spellings[self as usize].into()
    }

    /// Fortran lists axes from the fastest.
    pub(super) fn axes(self, sides: &[u64]) -> Vec<u64> {
        let mut sides = sides.to_vec();
        if matches!(self, Self::Fortran | Self::NetcdfFortran) {
            sides.reverse();
        }
        sides
    }

    pub(super) fn chunk(self, sides: &[u64]) -> String {
        let (rank, all) = (sides.len(), list(self.axes(sides).into_iter()));
        let (array, tuple) = if rank == 1 {
            (all.clone(), format!("({all},)"))
        } else {
            (format!("[{all}]"), format!("({all})"))
        };
        self.pick([
            &format!("new_dataset::<T>().chunk({array})"),
            &format!("H5Pset_chunk(dcpl, {rank}, (hsize_t[]){{{all}}})"),
            &format!("call h5pset_chunk_f(dcpl, {rank}, [integer(hsize_t) :: {all}], error)"),
            &format!("create_dataset(..., chunks={tuple})"),
            &format!("nc_def_var_chunking(ncid, varid, NC_CHUNKED, (size_t[]){{{all}}})"),
            &format!("nf90_def_var_chunking(ncid, varid, NF90_CHUNKED, [{all}])"),
            &format!("createVariable(..., chunksizes={tuple})  # nc_def_var_chunking"),
        ])
    }

    pub(super) fn chunk_cache(self, bytes: f64) -> String {
        let size = mebibytes(bytes * 1.25);
        self.pick([
            &format!("File::with_options().with_fapl(|p| p.chunk_cache(8191, {size} << 20, 0.75))"),
            &format!("H5Pset_chunk_cache(dapl, 8191, (size_t){size} << 20, 0.75)"),
            &format!("call h5pset_chunk_cache_f(dapl, 8191_size_t, {size}_size_t * 2**20, 0.75, error)"),
            &format!("h5py.File(..., rdcc_nbytes={size} << 20)"),
            &format!("nc_set_var_chunk_cache(ncid, varid, (size_t){size} << 20, 8191, 0.75)"),
            &format!("nf90_open(..., cache_size={size} * 2**20)  ! or nf90_create"),
            &format!("variable.set_var_chunk_cache(size={size} << 20)"),
        ])
    }

    pub(super) fn metadata_cache(self, bytes: f64) -> String {
        let size = mebibytes(bytes);
        let fields = format!("config.initial_size = config.min_size = config.max_size = {size} << 20");
        match self {
            Self::Rust => format!(
                "File::with_options().with_fapl(|p| p.mdc_config(&MetadataCacheConfig::fixed({size} << 20)))"
            ),
            Self::H5py => format!(
                "config = f.id.get_mdc_config(); config.set_initial_size = 1; {fields}; f.id.set_mdc_config(config)"
            ),
            // The other interfaces have no call of their own for it.
            _ => format!("config.set_initial_size = 1; {fields}; H5Pset_mdc_config(fapl, &config)"),
        }
    }

    pub(super) fn no_filter(self) -> String {
        self.pick([
            "new_dataset::<T>().clear_filters()",
            "H5Premove_filter(dcpl, H5Z_FILTER_ALL)",
            "call h5premove_filter_f(dcpl, H5Z_FILTER_ALL_F, error)",
            "create_dataset(..., compression=None)",
            "nc_def_var_deflate(ncid, varid, 0, 0, 0)",
            "nf90_def_var_deflate(ncid, varid, 0, 0, 0)",
            "createVariable(..., compression=None)",
        ])
    }

    pub(super) fn quick_filter(self) -> String {
        self.pick([
            "new_dataset::<T>().shuffle().deflate(1)",
            "H5Pset_shuffle(dcpl); H5Pset_deflate(dcpl, 1)",
            "call h5pset_shuffle_f(dcpl, error); call h5pset_deflate_f(dcpl, 1, error)",
            "create_dataset(..., shuffle=True, compression=\"gzip\", compression_opts=1)",
            "nc_def_var_deflate(ncid, varid, 1, 1, 1)",
            "nf90_def_var_deflate(ncid, varid, 1, 1, 1)",
            "createVariable(..., compression=\"zlib\", complevel=1, shuffle=True)",
        ])
    }

    pub(super) fn stored_as(self, name: &str) -> String {
        let rust = number_type(name, ["f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]);
        let c = number_type(
            name,
            ["FLOAT", "DOUBLE", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"],
        );
        let dtype = rust.map_or("array.dtype".into(), |_| format!("{name:?}"));
        self.pick([
            &format!("new_dataset::<{}>()", rust.unwrap_or("T")),
            &format!(
                "H5Dcreate2(file, name, {}, ...)",
                c.map_or("memory_type".into(), |c| format!("H5T_NATIVE_{c}"))
            ),
            "call h5dcreate_f(file, name, memory_type, ...)",
            &format!("create_dataset(..., dtype={dtype})"),
            "nc_def_var_endian(ncid, varid, NC_ENDIAN_NATIVE)",
            "nf90_def_var_endian(ncid, varid, NF90_ENDIAN_NATIVE)",
            &format!("createVariable(name, {dtype}, ..., endian=\"native\")"),
        ])
    }

    pub(super) fn fixed_length(self) -> String {
        self.pick([
            "new_dataset::<FixedUnicode<N>>()",
            "H5Tset_size(string_type, longest)",
            "call h5tset_size_f(string_type, longest, error)",
            "create_dataset(..., data=numpy.array(strings, dtype=\"S\"))",
            "nc_def_var(ncid, name, NC_CHAR, 2, dimids, &varid)",
            "nf90_def_var(ncid, name, NF90_CHAR, dimids, varid)",
            "createVariable(name, \"S1\", (\"item\", \"character\"))",
        ])
    }

    pub(super) fn no_fill(self) -> String {
        self.pick([
            "new_dataset::<T>().fill_time(FillTime::Never)",
            "H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER)",
            "call h5pset_fill_time_f(dcpl, H5D_FILL_TIME_NEVER_F, error)",
            "create_dataset(..., fill_time=\"never\")",
            "nc_def_var_fill(ncid, varid, NC_NOFILL, NULL)",
            "nf90_def_var_fill(ncid, varid, NF90_NOFILL, fill)",
            "createVariable(..., fill_value=False)",
        ])
    }

    pub(super) fn flush_every(self, steps: f64) -> String {
        self.pick([
            &format!("if step % {steps} == 0 {{ file.flush()? }}"),
            &format!("if (step % {steps} == 0) H5Fflush(file, H5F_SCOPE_LOCAL);"),
            &format!("if (mod(step, {steps}) == 0) call h5fflush_f(file, H5F_SCOPE_LOCAL_F, error)"),
            &format!("if step % {steps} == 0: f.flush()"),
            &format!("if (step % {steps} == 0) nc_sync(ncid);"),
            &format!("if (mod(step, {steps}) == 0) status = nf90_sync(ncid)"),
            &format!("if step % {steps} == 0: dataset.sync()"),
        ])
    }

    pub(super) fn open_file(self, path: &str, writes: bool) -> String {
        let mode = |reading, writing| if writes { writing } else { reading };
        self.pick([
            &format!("let file = File::{}({path:?})?;", mode("open", "open_rw")),
            &format!("file = H5Fopen({path:?}, H5F_ACC_{}, fapl);", mode("RDONLY", "RDWR")),
            &format!("call h5fopen_f({path:?}, H5F_ACC_{}_F, file, error)", mode("RDONLY", "RDWR")),
            &format!("with h5py.File({path:?}, {:?}) as f:", mode("r", "r+")),
            &format!("nc_open({path:?}, NC_{}, &ncid);", mode("NOWRITE", "WRITE")),
            &format!("nf90_open({path:?}, NF90_{}, ncid)", mode("NOWRITE", "WRITE")),
            &format!("with netCDF4.Dataset({path:?}, {:?}) as dataset:", mode("r", "r+")),
        ])
    }

    pub(super) fn open_dataset(self, path: &str) -> String {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.pick([
            &format!("let dataset = file.dataset({path:?})?;"),
            &format!("dataset = H5Dopen2(file, {path:?}, dapl);"),
            &format!("call h5dopen_f(file, {path:?}, dataset, error)"),
            &format!("dataset = f[{path:?}]"),
            &format!("nc_inq_varid(ncid, {name:?}, &varid);"),
            &format!("nf90_inq_varid(ncid, {name:?}, varid)"),
            &format!("variable = dataset[{path:?}]"),
        ])
    }

    /// One call for many elements, which the program then works on in memory.
    pub(super) fn block(self, writes: bool) -> String {
        self.pick(match writes {
            true => [
                "dataset.write_slice(&block, s![start..end, ..])",
                "H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL); H5Dwrite(..., block);",
                "call h5sselect_hyperslab_f(space, H5S_SELECT_SET_F, start, count, error); call h5dwrite_f(...)",
                "dataset[start:end] = block",
                "nc_put_vara(ncid, varid, start, count, block)",
                "nf90_put_var(ncid, varid, block, start, count)",
                "variable[start:end] = block",
            ],
            false => [
                "let block = dataset.read_slice(s![start..end, ..])?;",
                "H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL); H5Dread(..., block);",
                "call h5sselect_hyperslab_f(space, H5S_SELECT_SET_F, start, count, error); call h5dread_f(...)",
                "block = dataset[start:end]",
                "nc_get_vara(ncid, varid, start, count, block)",
                "nf90_get_var(ncid, varid, block, start, count)",
                "block = variable[start:end]",
            ],
        })
    }

    pub(super) fn read_once(self) -> String {
        self.pick([
            "let values = dataset.read_dyn::<T>()?; // before the loop",
            "H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values); /* before the loop */",
            "call h5dread_f(dataset, type, values, dims, error)  ! before the loop",
            "values = dataset[...]  # before the loop",
            "nc_get_var(ncid, varid, values); /* before the loop */",
            "nf90_get_var(ncid, varid, values)  ! before the loop",
            "values = variable[...]  # before the loop",
        ])
    }

    pub(super) fn broadcast(self) -> String {
        let [c, fortran, python] = [
            "MPI_Bcast(values, count, type, 0, comm);",
            "call MPI_Bcast(values, count, type, 0, comm, error)",
            "comm.Bcast(values, root=0)",
        ];
        self.pick([
            "world.process_at_rank(0).broadcast_into(&mut values[..]);",
            c,
            fortran,
            python,
            c,
            fortran,
            python,
        ])
    }

    /// One dataset with an axis for what were separate objects.
    pub(super) fn one_dataset(self, axes: &[&str]) -> String {
        let (rank, all) = (axes.len(), axes.join(", "));
        let comma = if rank == 1 { "," } else { "" };
        let reversed = Vec::from_iter(axes.iter().rev().copied()).join(", ");
        self.pick([
            &format!("new_dataset::<T>().shape([{all}])"),
            &format!("H5Screate_simple({rank}, (hsize_t[]){{{all}}}, NULL)"),
            &format!("call h5screate_simple_f({rank}, [{reversed}], space, error)"),
            &format!("create_dataset(name, shape=({all}{comma}), ...)"),
            &format!("nc_def_var(ncid, name, type, {rank}, (int[]){{{all}}}, &varid)"),
            &format!("nf90_def_var(ncid, name, type, [{reversed}], varid)"),
            &format!("createVariable(name, dtype, ({all}{comma}))"),
        ])
    }

    pub(super) fn list_once(self) -> String {
        self.pick([
            "let names = group.member_names()?; // before the loop",
            "H5Literate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, keep_name, &names); /* before the loop */",
            "call h5literate_f(group, ...)  ! before the loop",
            "names = list(group)  # before the loop",
            "nc_inq_varids(ncid, &count, varids); /* before the loop */",
            "nf90_inq_varids(ncid, count, varids)  ! before the loop",
            "names = list(dataset.variables)  # before the loop",
        ])
    }

    pub(super) fn shared_file(self) -> String {
        self.pick([
            "File::with_options().with_fapl(|p| p.mpi(&world))",
            "H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, MPI_INFO_NULL)",
            "call h5pset_fapl_mpio_f(fapl, MPI_COMM_WORLD, MPI_INFO_NULL, error)",
            "h5py.File(..., driver=\"mpio\", comm=MPI.COMM_WORLD)",
            "nc_create_par(path, NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &ncid)",
            "nf90_create(path, NF90_NETCDF4, ncid, comm=MPI_COMM_WORLD, info=MPI_INFO_NULL)",
            "netCDF4.Dataset(..., parallel=True)",
        ])
    }

    pub(super) fn collective(self) -> String {
        self.pick([
            "dataset.as_writer().transfer(&DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?)",
            "H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE)",
            "call h5pset_dxpl_mpio_f(dxpl, H5FD_MPIO_COLLECTIVE_F, error)",
            "with dataset.collective:",
            "nc_var_par_access(ncid, varid, NC_COLLECTIVE)",
            "nf90_var_par_access(ncid, varid, NF90_COLLECTIVE)",
            "variable.set_collective(True)",
        ])
    }

    pub(super) fn even_split(self, things: &str) -> String {
        let [c, fortran, python] = [
            format!("start = rank * {things} / size; end = (rank + 1) * {things} / size;"),
            format!("first = rank * {things} / size + 1; last = (rank + 1) * {things} / size"),
            format!("start, end = rank * {things} // size, (rank + 1) * {things} // size"),
        ];
        let rust = format!("let own = rank * {things} / size..(rank + 1) * {things} / size;");
        self.pick([&rust, &c, &fortran, &python, &c, &fortran, &python])
    }

    pub(super) fn split_at_multiple(self, side: u64) -> String {
        match self {
            Self::Rust => format!("let start = (rank * rows / size).next_multiple_of({side});"),
            Self::H5py | Self::NetcdfPython => format!("start = rank * rows // size // {side} * {side}"),
            _ => format!("start = rank * rows / size / {side} * {side}"),
        }
    }

    pub(super) fn contiguous(self) -> String {
        self.pick([
            "new_dataset::<T>().layout(Layout::Contiguous)",
            "H5Pset_layout(dcpl, H5D_CONTIGUOUS)",
            "call h5pset_layout_f(dcpl, H5D_CONTIGUOUS_F, error)",
            "create_dataset(name, shape, dtype)",
            "nc_def_var_chunking(ncid, varid, NC_CONTIGUOUS, NULL)",
            "nf90_def_var(..., contiguous=.true.)",
            "createVariable(..., contiguous=True)",
        ])
    }

    pub(super) fn alignment(self, threshold: u64, to: u64) -> String {
        self.pick([
            &format!("File::with_options().with_fapl(|p| p.alignment({threshold}, {to}))"),
            &format!("H5Pset_alignment(fapl, {threshold}, {to})"),
            &format!("call h5pset_alignment_f(fapl, {threshold}_hsize_t, {to}_hsize_t, error)"),
            &format!("h5py.File(..., alignment_threshold={threshold}, alignment_interval={to})"),
            &format!("nc_set_alignment({threshold}, {to})"),
            &format!("nf_set_alignment({threshold}, {to})"),
            &format!("netCDF4.set_alignment({threshold}, {to})"),
        ])
    }

    pub(super) fn copy_object(self) -> String {
        self.pick([
            "source.copy_to(&group, name)",
            "H5Ocopy(source_file, path, group, name, H5P_DEFAULT, H5P_DEFAULT)",
            "call h5ocopy_f(source_file, path, group, name, error)",
            "group.copy(source, name)",
            "",
            "",
            "",
        ])
    }

    pub(super) fn grow_by_one(self) -> String {
        self.pick([
            "dataset.resize((step + 1, count))",
            "dims[0] = step + 1; H5Dset_extent(dataset, dims);",
            "dims(rank) = step; call h5dset_extent_f(dataset, dims, error)",
            "dataset.resize(step + 1, axis=0)",
            "nc_def_dim(ncid, \"time\", NC_UNLIMITED, &dimid)",
            "nf90_def_dim(ncid, \"time\", NF90_UNLIMITED, dimid)",
            "createDimension(\"time\", None)",
        ])
    }

    pub(super) fn grow_ahead(self) -> String {
        self.pick([
            "dataset.resize(2 * rows)",
            "dims[0] *= 2; H5Dset_extent(dataset, dims);",
            "dims(rank) = 2 * dims(rank); call h5dset_extent_f(dataset, dims, error)",
            "dataset.resize(2 * rows, axis=0)",
            "nc_def_dim(ncid, \"time\", steps, &dimid)",
            "nf90_def_dim(ncid, \"time\", steps, dimid)",
            "createDimension(\"time\", steps)",
        ])
    }
}
