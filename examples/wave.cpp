// Sound in a duct, on a staggered grid: pressure in the cells, velocities on their faces, and tracers that
// the air carries along. The duct is periodic along axis 0, and has rigid walls along the others.
//
// `wave [STEPS [FILE]]` goes on from FILE if that exists, and saves to it. The digest that it prints is the
// same on any number of ranks, wherever the run was interrupted.
#include <missive.h>

#include <array>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

namespace {

using place = std::array<long, 3>;    // a global index
using tracer = std::array<double, 3>; // a position, in cells. It is not wrapped round the duct

constexpr place shape = {24, 20, 28};
constexpr double courant = 0.5;
constexpr double wind = 0.7; // along the duct, in cells a step

template <class T> struct field {
    msv_owned<msv_darray> array;
    std::vector<T> values;

    explicit field(msv_darray *description) : array(description), values(array->elements) {}

    // Of an element or a ghost of this rank's.
    T &operator[](place at) {
        size_t offset = 0;
        for (int axis = 0; axis < 3; axis++)
            offset += (at[axis] - array->start[axis] + array->low[axis]) * array->stride[axis];
        return values[offset];
    }
};

struct duct {
    msv_owned<msv_grid> grid;
    field<double> p;
    std::array<field<float>, 3> v;
    msv_owned<msv_plan> halo;
    std::vector<tracer> tracers;
    long step = 0;

    explicit duct(msv_comm *world);
    std::vector<msv_npz_member> state();
    void advance();
    void migrate();
};

// ---- The physics ----

place moved(place at, int axis, long steps) {
    at[axis] += steps;
    return at;
}

place cell_of(const tracer &x) {
    return {std::lround(std::floor(x[0])), std::lround(std::floor(x[1])), std::lround(std::floor(x[2]))};
}

struct box {
    place first, end;

    explicit box(msv_darray *array) {
        for (int axis = 0; axis < 3; axis++) {
            first[axis] = static_cast<long>(array->start[axis]);
            end[axis] = first[axis] + static_cast<long>(array->count[axis]);
        }
    }

    template <class Work> void each(Work work) const {
        for (long i = first[0]; i < end[0]; i++)
            for (long j = first[1]; j < end[1]; j++)
                for (long k = first[2]; k < end[2]; k++)
                    work(place{i, j, k});
    }
};

// The layers of faces from `first` up to `end` along an axis. Those in a wall stay at rest.
void accelerate(duct &d, int axis, long first, long end) {
    box faces(d.p.array);
    faces.first[axis] = d.grid->periodic[axis] ? first : std::max(first, 1L);
    faces.end[axis] = d.grid->periodic[axis] ? end : std::min(end, shape[axis]);
    faces.each([&](place at) {
        d.v[axis][at] -= static_cast<float>(courant * (d.p[at] - d.p[moved(at, axis, -1)]));
    });
}

// These faces read no ghost, and are not sent.
void accelerate_inside(duct &d) {
    const box cells(d.p.array);
    for (int axis = 0; axis < 3; axis++)
        accelerate(d, axis, cells.first[axis] + 1, cells.end[axis]);
}

// Both ranks compute the face between them, which saves a second exchange.
void accelerate_edges(duct &d) {
    const box cells(d.p.array);
    for (int axis = 0; axis < 3; axis++)
        for (const long face : {cells.first[axis], cells.end[axis]})
            accelerate(d, axis, face, face + 1);
}

void compress(duct &d) {
    box(d.p.array).each([&](place at) {
        for (int axis = 0; axis < 3; axis++)
            d.p[at] -= courant * (double{d.v[axis][moved(at, axis, 1)]} - d.v[axis][at]);
    });
}

void carry_tracers(duct &d) {
    for (tracer &x : d.tracers) {
        const place cell = cell_of(x);
        for (int axis = 0; axis < 3; axis++) {
            const field<float> &v = d.v[axis];
            const double lower = v.values[msv_darray_offset(v.array, msv_of(cell))];
            const double upper = v.values[msv_darray_ghost_offset(v.array, msv_of(moved(cell, axis, 1)))];
            x[axis] += courant * (lower + (x[axis] - static_cast<double>(cell[axis])) * (upper - lower));
        }
        x[0] += wind;
    }
}

// ---- All of the communication ----

msv_darray *faces_across(msv_darray *cells, int axis) {
    const bool x = axis == 0, y = axis == 1, z = axis == 2;
    return msv_darray_like(cells, .type = msv_type_of(float), .staggered = {x, y, z}, .high = {x, y, z});
}

duct::duct(msv_comm *world)
    : grid(msv_grid_new(world, msv_ints(0, 0, 0), .periodic = {true, false, false})),
      p(msv_darray_new(grid, double, msv_of(shape), .ghosts = 1)), v{field<float>(faces_across(p.array, 0)),
                                                                     field<float>(faces_across(p.array, 1)),
                                                                     field<float>(faces_across(p.array, 2))},
      halo(msv_plan_halo(p.array, .also = msv_darrays(v[0].array, v[1].array, v[2].array))) {}

std::vector<msv_npz_member> duct::state() {
    return {msv_npz_value("step", msv_one(step)),
            msv_npz_array("p", p.array, msv_of(p.values)),
            msv_npz_array("vx", v[0].array, msv_of(v[0].values)),
            msv_npz_array("vy", v[1].array, msv_of(v[1].values)),
            msv_npz_array("vz", v[2].array, msv_of(v[2].values)),
            msv_npz_parts("tracers", msv_into(&tracers))};
}

void duct::migrate() {
    std::vector<int> homes;
    homes.reserve(tracers.size());
    for (const tracer &x : tracers)
        homes.push_back(msv_darray_owner(p.array, msv_of(cell_of(x))));
    msv_route(grid->comm, msv_of(tracers), msv_of(homes), msv_into(&tracers));
}

void duct::advance() {
    msv_plan_begin(halo, msv_of(p.values),
                   .also = msv_arrays(msv_of(v[0].values), msv_of(v[1].values), msv_of(v[2].values)));
    accelerate_inside(*this);
    msv_plan_end(halo);
    accelerate_edges(*this);
    compress(*this);
    carry_tracers(*this);
    migrate();
    step++;
}

// ---- A standing wave, whose course is known ----

double wave_number(int axis) {
    return (axis ? 1 : 2) * std::acos(-1) * (axis + 1) / static_cast<double>(shape[axis]);
}

double standing_wave(place at, long step) {
    double form = 1, stiffness = 0;
    for (int axis = 0; axis < 3; axis++) {
        form *= std::cos(wave_number(axis) * (static_cast<double>(at[axis]) + 0.5));
        stiffness += std::pow(courant * std::sin(wave_number(axis) / 2), 2);
    }
    const double half_turn = std::asin(std::sqrt(stiffness));
    return form * std::cos(half_turn * static_cast<double>(2 * step + 1)) / std::cos(half_turn);
}

void start(duct &d) {
    box(d.p.array).each([&](place at) {
        d.p[at] = standing_wave(at, 0);
        if (at[0] % 4 == 0 && at[1] % 4 == 0 && at[2] % 4 == 0)
            d.tracers.push_back({static_cast<double>(at[0]) + 0.5, static_cast<double>(at[1]) + 0.5,
                                 static_cast<double>(at[2]) + 0.5});
    });
}

// FNV-1a, of a value's bytes.
template <class T> uint64_t hash(const T &value, uint64_t sum = 0xcbf29ce484222325) {
    unsigned char bytes[sizeof value];
    std::memcpy(bytes, &value, sizeof value);
    for (const unsigned char byte : bytes)
        sum = (sum ^ byte) * 0x100000001b3;
    return sum;
}

// A sum of hashes does not depend on who owns what.
bool report(duct &d) {
    double error = 0;
    uint64_t digest = 0;
    box(d.p.array).each([&](place at) {
        error += std::abs(d.p[at] - standing_wave(at, d.step));
        digest += hash(d.p[at], hash(at));
    });
    for (field<float> &v : d.v)
        box(v.array).each([&](place at) { digest += hash(v[at], hash(at)); });
    for (const tracer &x : d.tracers)
        digest += hash(x);

    msv_comm *comm = d.grid->comm;
    const long cells = shape[0] * shape[1] * shape[2];
    error = msv_sum(comm, error) / cells;
    digest = msv_sum(comm, digest);
    const size_t tracers = msv_sum(comm, d.tracers.size());
    const bool right = error < 1e-5 && tracers == cells / 64;
    const msv_tile last = msv_darray_tile(d.p.array, d.grid->size - 1);
    msv_print(comm, "%d ranks have at least %zu x %zu x %zu cells each\n", d.grid->size, last.count[0],
              last.count[1], last.count[2]);
    msv_print(comm, "step %ld has %zu tracers, a mean error of %.0e and the digest %016llx: %s\n", d.step,
              tracers, error, static_cast<unsigned long long>(digest), right ? "right" : "WRONG");
    return right;
}

} // namespace

int main(int argc, char **argv) try {
    const msv_owned world{msv_init(&argc, &argv)};
    const long steps = argc > 1 ? std::stol(argv[1]) : 100;
    const char *file = argc > 2 ? argv[2] : nullptr;
    duct d(world);
    const std::vector<msv_npz_member> state = d.state();
    if (file && msv_any(world, std::filesystem::exists(file))) {
        msv_npz_load(world, msv_members_of(state), file);
        d.migrate();
        msv_print(world, "going on from step %ld\n", d.step);
    } else {
        start(d);
    }
    while (d.step < steps)
        d.advance();
    if (file)
        msv_npz_save(world, msv_members_of(state), file);
    return !report(d);
} catch (const std::exception &error) {
    msv_abort(1, "%s", error.what());
}
