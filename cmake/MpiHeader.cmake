# missive_read_mpi_header(FOLDER FAMILY HASH): tells MPIs apart by their mpi.h. Two families are never compatible,
# while two versions of one may be.
function(missive_read_mpi_header folder family hash)
    file(STRINGS "${folder}/mpi.h" marks REGEX "^#define +(OPEN_MPI|MPICH_VERSION) ")
    string(REGEX MATCH "OPEN_MPI|MPICH" mark "${marks}")
    set(${family} "${mark}" PARENT_SCOPE)
    file(SHA1 "${folder}/mpi.h" sum)
    set(${hash} ${sum} PARENT_SCOPE)
endfunction()
