/* Threads that each write and read a file of their own, and a file that is left open at exit. */
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 50 };

static void store(hid_t file, const char *name, long value) {
    hid_t space = OK(H5Screate(H5S_SCALAR));
    hid_t dataset = OK(H5Dcreate2(file, name, H5T_NATIVE_LONG, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Dwrite(dataset, H5T_NATIVE_LONG, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    OK(H5Dclose(dataset));
    OK(H5Sclose(space));
}

static long load(hid_t file, const char *name) {
    long value;
    hid_t dataset = OK(H5Dopen2(file, name, H5P_DEFAULT));
    OK(H5Dread(dataset, H5T_NATIVE_LONG, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    OK(H5Dclose(dataset));
    return value;
}

static hid_t shared;

static void *work(void *number) {
    for (long round = 0; round < ROUNDS; round++) {
        char name[40];
        snprintf(name, sizeof name, "%ld-%ld", (long)number, round);
        store(shared, name, round);
        FAILS(H5Dopen2(shared, "absent", H5P_DEFAULT));
        CHECK(load(shared, name) == round && H5Eget_num(H5E_DEFAULT) == 0);
    }
    return NULL;
}

int main(void) {
    if (fork() == 0) {
        store(OK(H5Fcreate("left.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), "last", 9);
        exit(0);
    }
    wait(NULL);
    shared = OK(H5Fopen("left.h5", H5F_ACC_RDWR, H5P_DEFAULT));
    CHECK(load(shared, "last") == 9);
    bool is_threadsafe;
    OK(H5is_library_threadsafe(&is_threadsafe));
    pthread_t threads[THREADS];
    for (long number = 0; number < THREADS; number++) {
        pthread_create(&threads[number], NULL, work, (void *)number);
        if (!is_threadsafe) pthread_join(threads[number], NULL);
    }
    for (int number = 0; is_threadsafe && number < THREADS; number++) pthread_join(threads[number], NULL);
    OK(H5Fclose(shared));
}
