#include "transport/mpi/named_type.h"

#include "base/compiler.h"
#include "data/type.h"

#include <float.h>

typedef struct named_type {
    MPI_Datatype datatype;
    msv_kind kind;
    size_t size;
} named_type;

/* The first row of a kind and size is the one exported. Fortran's sizes are left to MPI, and its sized
 * types are optional. */
static bool named_type_at(size_t index, named_type *row) {
    enum {
        IS_QUAD = LDBL_MANT_DIG == 113
    }; /* On x86, long double has the size of REAL*16 but not its format. */
#define C_TYPE(datatype, T) \
    { datatype, MSV_KIND_OF_((T)0), sizeof(T) }
    /* clang-format off */
    const named_type rows[] = {
        C_TYPE(MPI_DOUBLE, double), C_TYPE(MPI_FLOAT, float), C_TYPE(MPI_LONG_DOUBLE, long double),
        C_TYPE(MPI_INT, int), C_TYPE(MPI_LONG, long), C_TYPE(MPI_LONG_LONG, long long), C_TYPE(MPI_SHORT, short),
        C_TYPE(MPI_SIGNED_CHAR, signed char), C_TYPE(MPI_UNSIGNED, unsigned),
        C_TYPE(MPI_UNSIGNED_LONG, unsigned long), C_TYPE(MPI_UNSIGNED_LONG_LONG, unsigned long long),
        C_TYPE(MPI_UNSIGNED_SHORT, unsigned short), C_TYPE(MPI_UNSIGNED_CHAR, unsigned char),
        C_TYPE(MPI_CHAR, char), C_TYPE(MPI_WCHAR, wchar_t), C_TYPE(MPI_C_BOOL, bool),
        C_TYPE(MPI_C_FLOAT_COMPLEX, float _Complex), C_TYPE(MPI_C_DOUBLE_COMPLEX, double _Complex),
        C_TYPE(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex),
        C_TYPE(MPI_INT8_T, int8_t), C_TYPE(MPI_INT16_T, int16_t), C_TYPE(MPI_INT32_T, int32_t),
        C_TYPE(MPI_INT64_T, int64_t), C_TYPE(MPI_UINT8_T, uint8_t), C_TYPE(MPI_UINT16_T, uint16_t),
        C_TYPE(MPI_UINT32_T, uint32_t), C_TYPE(MPI_UINT64_T, uint64_t), C_TYPE(MPI_AINT, MPI_Aint),
        C_TYPE(MPI_OFFSET, MPI_Offset), C_TYPE(MPI_COUNT, MPI_Count),
        {MPI_INTEGER, MSV_KIND_SIGNED, 0}, {MPI_REAL, MSV_KIND_REAL, 0}, {MPI_DOUBLE_PRECISION, MSV_KIND_REAL, 0},
        {MPI_COMPLEX, MSV_KIND_COMPLEX, 0}, {MPI_DOUBLE_COMPLEX, MSV_KIND_COMPLEX, 0},
        {MPI_LOGICAL, MSV_KIND_SIGNED, 0}, C_TYPE(MPI_CHARACTER, char),
        C_TYPE(MPI_CXX_BOOL, bool), C_TYPE(MPI_CXX_FLOAT_COMPLEX, float _Complex),
        C_TYPE(MPI_CXX_DOUBLE_COMPLEX, double _Complex), C_TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double _Complex),
#ifdef MPI_INTEGER1
        {MPI_INTEGER1, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_INTEGER2
        {MPI_INTEGER2, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_INTEGER4
        {MPI_INTEGER4, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_INTEGER8
        {MPI_INTEGER8, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_LOGICAL1
        {MPI_LOGICAL1, MSV_KIND_BOOL, 0},
#endif
#ifdef MPI_LOGICAL2
        {MPI_LOGICAL2, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_LOGICAL4
        {MPI_LOGICAL4, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_LOGICAL8
        {MPI_LOGICAL8, MSV_KIND_SIGNED, 0},
#endif
#ifdef MPI_REAL4
        {MPI_REAL4, MSV_KIND_REAL, 0},
#endif
#ifdef MPI_REAL8
        {MPI_REAL8, MSV_KIND_REAL, 0},
#endif
#ifdef MPI_COMPLEX8
        {MPI_COMPLEX8, MSV_KIND_COMPLEX, 0},
#endif
#ifdef MPI_COMPLEX16
        {MPI_COMPLEX16, MSV_KIND_COMPLEX, 0},
#endif
#ifdef MPI_INTEGER16
        {MPI_INTEGER16, MSV_KIND_OPAQUE, 0},
#endif
#ifdef MPI_REAL16
        {MPI_REAL16, IS_QUAD ? MSV_KIND_REAL : MSV_KIND_OPAQUE, 0},
#endif
#ifdef MPI_COMPLEX32
        {MPI_COMPLEX32, IS_QUAD ? MSV_KIND_COMPLEX : MSV_KIND_OPAQUE, 0},
#endif
    };
    /* clang-format on */
#undef C_TYPE
    if (index >= MSV_LENGTH(rows))
        return false;
    *row = rows[index];
    return true;
}

/* The type of each half of a pair whose halves are alike; otherwise MPI_DATATYPE_NULL. */
static MPI_Datatype half_of(MPI_Datatype datatype) {
    const MPI_Datatype pairs[][2] = {{MPI_2INT, MPI_INT},
                                     {MPI_2INTEGER, MPI_INTEGER},
                                     {MPI_2REAL, MPI_REAL},
                                     {MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION}};
    for (size_t i = 0; i < MSV_LENGTH(pairs); i++)
        if (pairs[i][0] == datatype)
            return pairs[i][1];
    return MPI_DATATYPE_NULL;
}

msv_type msv_type_of_named(MPI_Datatype datatype, size_t size) {
    named_type row;
    for (size_t i = 0; named_type_at(i, &row); i++)
        if (row.datatype == datatype)
            return msv_type_make(row.kind, size);
    MPI_Datatype half = half_of(datatype);
    return half == MPI_DATATYPE_NULL ? MSV_BYTE_TYPE : msv_type_of_named(half, size / 2);
}

MPI_Datatype msv_named_for_type(msv_type type) {
    named_type row;
    for (size_t i = 0; named_type_at(i, &row); i++)
        if (row.kind == type.kind && row.size == type.size)
            return row.datatype;
    return MPI_DATATYPE_NULL;
}
