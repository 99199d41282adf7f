/* The surroundings of a statement from mistakes.cmake, in C or in C++. */
#include <missive.h>

#ifdef __cplusplus
#include <vector>
extern std::vector<double> container;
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

extern double *reals, *row_pointers[2], rows[2][3];
extern void *memory;
extern position point;
extern real_vector values;
extern pointer_vector pointers;

void frame(msv_comm *world);

void frame(msv_comm *world) {
    (void)world;
#ifdef STATEMENT
    (void)(STATEMENT);
#endif
}
