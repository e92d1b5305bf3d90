// Stands for <mpi.h>. With WFHPS_LOAD_MPI the program does not link MPI, and so starts where there
// is none. Under a launcher it loads that launcher's Open MPI; versions 4 and 5 share one ABI.
#pragma once

#include "common/base/error.h"

#include <mpi.h>

// Before any call of MPI. Does nothing where MPI is linked.
bool library_load_mpi(Error *error);

// NULL where this MPI lacks ULFM, as Open MPI does before version 5.
typedef int FailureAcknowledger(MPI_Comm communicator);
FailureAcknowledger *library_failure_acknowledger(void);

#ifdef WFHPS_LOAD_MPI

#ifndef OPEN_MPI
#error "WFHPS_LOAD_MPI needs the headers of Open MPI"
#endif

void *library_symbol(const char *name);

// Open MPI's constants, such as MPI_COMM_WORLD, are addresses of its variables.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) ((type)library_symbol(#variable))

// A call that is missing here fails to link.
#define LOADED(function) (__extension__(__typeof__(&(function))) library_symbol(#function))
#define MPI_Abort(...) LOADED(MPI_Abort)(__VA_ARGS__)
#define MPI_Bcast(...) LOADED(MPI_Bcast)(__VA_ARGS__)
#define MPI_Cancel(...) LOADED(MPI_Cancel)(__VA_ARGS__)
#define MPI_Comm_rank(...) LOADED(MPI_Comm_rank)(__VA_ARGS__)
#define MPI_Comm_set_errhandler(...) LOADED(MPI_Comm_set_errhandler)(__VA_ARGS__)
#define MPI_Comm_size(...) LOADED(MPI_Comm_size)(__VA_ARGS__)
#define MPI_Error_string(...) LOADED(MPI_Error_string)(__VA_ARGS__)
#define MPI_Finalize(...) LOADED(MPI_Finalize)(__VA_ARGS__)
#define MPI_Gather(...) LOADED(MPI_Gather)(__VA_ARGS__)
#define MPI_Get_count(...) LOADED(MPI_Get_count)(__VA_ARGS__)
#define MPI_Init_thread(...) LOADED(MPI_Init_thread)(__VA_ARGS__)
#define MPI_Irecv(...) LOADED(MPI_Irecv)(__VA_ARGS__)
#define MPI_Isend(...) LOADED(MPI_Isend)(__VA_ARGS__)
#define MPI_Issend(...) LOADED(MPI_Issend)(__VA_ARGS__)
#define MPI_Request_free(...) LOADED(MPI_Request_free)(__VA_ARGS__)
#define MPI_Test(...) LOADED(MPI_Test)(__VA_ARGS__)

#endif
