#include "generator/run/room.h"

#include <math.h>

#define USABLE_MEMORY 0.85
// Pinned pages can be neither swapped nor reclaimed, and the shards' own pages need the rest.
#define PINNED_SHARE 0.25
#define MANY_SLOTS 1e6

bool room_measure(Room *room, const Fleet *fleet, const FleetOptions *options, Error *error) {
    Device host;
    if (!cpu_backend()->list(&host, 1, error)) return false;
    *room = (Room){.holds_results = !options->solves_in_place,
                   .uploads_cells = fleet->ensemble->reads_files,
                   .host_free = (double)host.free_memory,
                   .device_share = options->memory > 0 ? options->memory : INFINITY,
                   .pinned_share = PINNED_SHARE * (double)host.free_memory / fleet->device_count};
    return true;
}

static double result_bytes(const Room *room, const Setup *setup) {
    return room->holds_results ? (double)results_bytes(&setup->problem, ARRANGE_FIELDS, setup->batch) : 0;
}

static double fixed_bytes(const Room *room, const Setup *setup) {
    return (double)setup_bytes(setup) + result_bytes(room, setup);
}

// An estimate of a batch's recipes, which differ in size, with the reserve that the solver keeps for them.
static double uploaded_bytes(const Room *room, const Setup *setup) {
    enum { SHAPES_A_SAMPLE = 16, RESERVE_BYTES = 3 << 16 };
    const Problem *problem = &setup->problem;
    int maps = 1;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) maps += problem->variation[m] == VARIES_BY_CELL;
    double numbers = room->uploads_cells ? maps * (double)problem_cells(problem) : 0;
    for (int m = 0; m < MAX_MAPS; m++) numbers += (double)recipe_series_length(problem, m);
    double sample = sizeof(Recipe) + SHAPES_A_SAMPLE * sizeof(Shape) + numbers * sizeof(double);
    return 1.5 * sample * setup->batch + RESERVE_BYTES;
}

double room_device_bytes(const Room *room, const Setup *setup) {
    return fixed_bytes(room, setup) + uploaded_bytes(room, setup);
}

double room_pinned_bytes(const Room *room, const Setup *setup) {
    return setup->device.backend->is_host ? 0 : result_bytes(room, setup);
}

static int count_within(double bytes, double each) {
    return (int)(each > 0 ? fmin(bytes / each, MANY_SLOTS) : MANY_SLOTS);
}

static int fewer(int a, int b) {
    return a < b ? a : b;
}

int room_most_pinned_slots(const Room *room, const Setup *setup) {
    return count_within(USABLE_MEMORY * room->host_free, room_pinned_bytes(room, setup));
}

int room_most_slots(const Room *room, const Setup *setup) {
    return fewer(count_within(USABLE_MEMORY * (double)setup->device.free_memory, fixed_bytes(room, setup)),
                 room_most_pinned_slots(room, setup));
}

int room_affordable_slots(const Room *room, const Setup *setup) {
    double share = fmin(room->device_share, USABLE_MEMORY * (double)setup->device.free_memory);
    return fewer(count_within(share, room_device_bytes(room, setup)),
                 count_within(room->pinned_share, room_pinned_bytes(room, setup)));
}

bool room_report_lack(const Room *room, const Setup *setup, Error *error) {
    bool host = !room_most_pinned_slots(room, setup);
    return error_set(error, ERROR_RUN,
                     "one sample needs %s of memory, but %s has %s free; use a smaller grid, fewer frames or "
                     "a smaller output.shape%s",
                     label_bytes(host ? room_pinned_bytes(room, setup) : fixed_bytes(room, setup)).text,
                     host ? "the host" : setup->device.label,
                     label_bytes(host ? room->host_free : (double)setup->device.free_memory).text,
                     host ? ", or ask for more memory" : "");
}
