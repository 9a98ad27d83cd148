/* Records of a field through netCDF-C: a plain variable, written by each rank alone, and a deflated one. */
#include "../c/check.h"
#include <netcdf.h>
#include <netcdf_par.h>

#define NC(call) CHECK((call) == NC_NOERR)

enum { STEPS = 5, ROWS = 6, COLUMNS = 10 };

static float value_at(int step, int row, int column) { return step * 10000 + row * 100 + column; }

int main(int count, char **arguments) {
    int rank, size, file, axes[3], height, wind;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    NC(nc_create_par("climate.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    NC(nc_def_dim(file, "time", NC_UNLIMITED, &axes[0]));
    NC(nc_def_dim(file, "lat", ROWS * size, &axes[1]));
    NC(nc_def_dim(file, "lon", COLUMNS, &axes[2]));
    NC(nc_def_var(file, "height", NC_FLOAT, 2, axes + 1, &height));
    NC(nc_def_var(file, "wind", NC_FLOAT, 3, axes, &wind));
    NC(nc_def_var_chunking(file, wind, NC_CHUNKED, (size_t[]){2, 4, COLUMNS}));
    NC(nc_def_var_deflate(file, wind, 1, 1, 4));
    NC(nc_put_att_text(file, wind, "units", 3, "m/s"));
    NC(nc_enddef(file));
    NC(nc_var_par_access(file, height, NC_INDEPENDENT));
    float slab[ROWS][COLUMNS];
    for (size_t step = 0; step < STEPS; step++) {
        size_t start[] = {step, ROWS * rank, 0}, shape[] = {1, ROWS, COLUMNS};
        for (int at = 0; at < ROWS * COLUMNS; at++) slab[at / COLUMNS][at % COLUMNS] = value_at(step, start[1] + at / COLUMNS, at % COLUMNS);
        if (step == 0) NC(nc_put_vara_float(file, height, start + 1, shape + 1, *slab));
        NC(nc_put_vara_float(file, wind, start, shape, *slab));
        NC(nc_sync(file));
    }
    NC(nc_close(file));

    /* Each rank reads its neighbour's rows. */
    char units[4] = "";
    size_t steps, start[] = {STEPS - 1, ROWS * ((rank + 1) % size), 0}, shape[] = {1, ROWS, COLUMNS};
    NC(nc_open_par("climate.nc", NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    NC(nc_inq_dimlen(file, axes[0], &steps));
    NC(nc_get_att_text(file, wind, "units", units));
    CHECK(steps == STEPS && !strcmp(units, "m/s"));
    NC(nc_get_vara_float(file, wind, start, shape, *slab));
    CHECK(slab[2][7] == value_at(STEPS - 1, start[1] + 2, 7));
    NC(nc_get_vara_float(file, height, start + 1, shape + 1, *slab));
    CHECK(slab[5][1] == value_at(0, start[1] + 5, 1));
    NC(nc_close(file));
    return MPI_Finalize();
}
