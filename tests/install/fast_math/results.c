/* Results that fast floating-point flags would change. This program is built with them, and so flushes
 * subnormals: it makes and compares its numbers as bits. Run it on 2 ranks. */
#include <missive.h>
#include <string.h>

static const uint64_t one = 0x3ff0000000000000, infinity = 0x7ff0000000000000, quiet_nan = 0x7ff8000000000000,
                      minus = (uint64_t)1 << 63, smallest = 1;

static double real(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t power_of_two(int exponent) {
    return (uint64_t)(exponent + 1023) << 52;
}

static void expect(const char *what, double value, uint64_t right) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (bits != right)
        msv_abort(1, "%s has the bits %llx, not %llx", what, (unsigned long long)bits,
                  (unsigned long long)right);
}

static void check_extremes(msv_comm *world, int me) {
    expect("min(1, NaN)", msv_min(world, real(me ? quiet_nan : one)), quiet_nan);
    expect("max(NaN, 1)", msv_max(world, real(me ? one : quiet_nan | minus)), quiet_nan);
    expect("min(0, -0)", msv_min(world, real(me ? minus : 0)), minus);
    expect("the max of subnormals", msv_max(world, real(smallest + me)), smallest + 1);
    for (uint64_t sign = 0; sign < 2; sign++) {
        double wide = real((smallest + me) | sign << 63);
        uint32_t narrow = (uint32_t)((smallest + me) | sign << 31);
        int owners[2] = {0};
        const msv_op op = sign ? MSV_MINLOC : MSV_MAXLOC;
        msv_allreduce(world, msv_one(wide), msv_one(wide), op, .owners = msv_one(owners[0]));
        msv_allreduce(world, msv_as(float, msv_one(narrow)), msv_as(float, msv_one(narrow)), op,
                      .owners = msv_one(owners[1]));
        if (owners[0] != 1 || owners[1] != 1)
            msv_abort(1, "subnormals tie");
    }
}

static void check_arithmetic(msv_comm *world, int me) {
    expect("1 + 2^-52", msv_sum(world, real(me ? power_of_two(-52) : one)), one + 1);
    expect("infinity - infinity", msv_sum(world, real(me ? infinity | minus : infinity)), quiet_nan);
    /* The short formula gives NaN for both parts. */
    double parts[2] = {real(me ? one : infinity), real(me ? 0 : infinity)};
    const msv_buffer number = msv_as(double _Complex, msv_one(parts));
    msv_allreduce(world, number, number, MSV_PROD);
    expect("a complex infinity times 1", parts[0], infinity);
}

static void check_exact(msv_comm *world) {
    enum { COUNT = 1024 };
    static double terms[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        terms[i] = real(i % 2 ? one : power_of_two(60) | (i % 4 ? minus : 0));
    expect("an exact sum", msv_sum_exact(world, msv_span(terms, COUNT)), power_of_two(10));
    for (size_t i = 0; i < COUNT; i++)
        terms[i] = real(smallest);
    expect("an exact sum of subnormals", msv_sum_exact(world, msv_span(terms, COUNT)), 2 * COUNT * smallest);

    /* (1 + 2^-52)^2 - (1 + 2^-51) is 2^-104. */
    static double factors[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        terms[i] = real(i % 2 ? one + 1 : (one + 2) | minus);
        factors[i] = real(i % 2 ? one + 1 : one);
    }
    expect("an exact dot product", msv_dot_exact(world, msv_span(terms, COUNT), msv_span(factors, COUNT)),
           power_of_two(10 - 104));
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    check_extremes(world, msv_rank(world));
    check_arithmetic(world, msv_rank(world));
    check_exact(world);
    msv_finalize();
    return 0;
}
