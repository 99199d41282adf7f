/* The surroundings of a statement from mistakes.cmake, in C or in C++. */
#include <missive.h>

#ifdef __cplusplus
#include <string_view>
#include <vector>
extern std::vector<double> container;
extern std::string_view text;
extern msv_owned<msv_plan> owned;
struct alias {
    double &target;
    double value;
};
#endif

typedef msv_vec(double) real_vector;
typedef msv_vec(double *) pointer_vector;
/* As large as a vector, and no vector. */
typedef struct position {
    double x, y, z;
} position;
typedef struct edge {
    double weight;
    int colours[2];
    struct edge *next;
} edge;
typedef struct flags {
    unsigned colour : 3;
} flags;
__extension__ typedef __int128 huge;
typedef float lanes __attribute__((vector_size(16)));

extern double *reals, *row_pointers[2], *pointer_table[2][2][2], rows[2][3];
extern flags bits;
extern lanes packed;
extern void *memory;
extern position point;
extern real_vector values, lists[2];
extern pointer_vector pointers;

void frame(msv_comm *world);

void frame(msv_comm *world) {
    (void)world;
#ifdef STATEMENT
    (void)(STATEMENT);
#endif
}
