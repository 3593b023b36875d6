// Checks a launch as the driver would, and sets up the blocks and warps of each cluster in turn.
#include "sim/memory.h"

#include <string.h>

enum {
    MAX_THREADS = 1024,
    MAX_SHARED_BYTES = 227 * 1024,
    MAX_GRID_YZ = 65535,
    REGISTER_FILE = 65536,
    MAX_ROWS = 1 << 22, // of registers, in all the warps of a cluster: 1 GiB
};

static uint32_t volume_of(const uint32_t shape[3]) {
    return shape[0] * shape[1] * shape[2];
}

static void unflatten(uint32_t number, const uint32_t shape[3], uint32_t index[3]) {
    for (int axis = 0; axis < 3; axis++) {
        index[axis] = number % shape[axis];
        number /= shape[axis];
    }
}

void sim_block_index(const Machine *machine, uint32_t cluster, uint32_t rank, uint32_t index[3]) {
    uint32_t clusters[3], inner[3];
    for (int axis = 0; axis < 3; axis++) clusters[axis] = machine->launch->grid[axis] / machine->cluster_shape[axis];
    unflatten(cluster - 1, clusters, index);
    unflatten(rank, machine->cluster_shape, inner);
    for (int axis = 0; axis < 3; axis++) index[axis] = index[axis] * machine->cluster_shape[axis] + inner[axis];
}

static void shape_blocks(Machine *machine) {
    const SimLaunch *launch = machine->launch;
    const Entry *entry = machine->entry;
    uint32_t required = volume_of(entry->required_threads), most = volume_of(entry->most_threads);
    if (!most || most > MAX_THREADS) most = MAX_THREADS;
    if (launch->threads < 1 || launch->threads > most)
        sim_fault(machine, "a block of %s has 1 to %u threads, not %u", entry->name, most, launch->threads);
    if (required && launch->threads != required)
        sim_fault(machine, "a block of %s has %u threads, not %u", entry->name, required, launch->threads);
    if (launch->shared_bytes > MAX_SHARED_BYTES)
        sim_fault(machine, "%s asks for %u bytes of shared memory, but a block has at most %d", entry->name,
                  launch->shared_bytes, MAX_SHARED_BYTES);
    const uint32_t flat[3] = {launch->threads, 1, 1};
    memcpy(machine->block_shape, required ? entry->required_threads : flat, sizeof flat);
    machine->block_warps = (launch->threads + WARP_LANES - 1) / WARP_LANES;
}

// Returns the number of clusters.
static uint32_t shape_grid(Machine *machine) {
    const uint32_t *grid = machine->launch->grid;
    uint64_t clusters = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t extent = machine->entry->cluster[axis] ? machine->entry->cluster[axis] : 1;
        uint32_t most = axis ? MAX_GRID_YZ : INT32_MAX;
        if (grid[axis] > most)
            sim_fault(machine, "a grid has at most %u blocks in %c, not %u", most, "xyz"[axis], grid[axis]);
        if (grid[axis] % extent)
            sim_fault(machine, "the grid's %u blocks in %c are not a multiple of the cluster's %u", grid[axis],
                      "xyz"[axis], extent);
        machine->cluster_shape[axis] = extent;
        clusters *= grid[axis] / extent;
    }
    machine->cluster_blocks = volume_of(machine->cluster_shape);
    if (machine->cluster_blocks > MAX_CLUSTER_BLOCKS)
        sim_fault(machine, "a cluster has at most %d blocks, not %u", MAX_CLUSTER_BLOCKS, machine->cluster_blocks);
    if (clusters > INT32_MAX) sim_fault(machine, "the grid is too large for the simulator");
    return (uint32_t)clusters;
}

static uint32_t special_value(const Machine *machine, const Warp *warp, const SpecialUse *use, uint32_t lane) {
    const Block *block = warp->block;
    uint32_t cluster_extent = machine->cluster_shape[use->axis], thread[3];
    switch (use->special) {
    case SPECIAL_TID: unflatten(warp->first_thread + lane, machine->block_shape, thread); return thread[use->axis];
    case SPECIAL_NTID: return machine->block_shape[use->axis];
    case SPECIAL_CTAID: return block->index[use->axis];
    case SPECIAL_NCTAID: return machine->launch->grid[use->axis];
    case SPECIAL_CLUSTERID: return block->index[use->axis] / cluster_extent;
    case SPECIAL_NCLUSTERID: return machine->launch->grid[use->axis] / cluster_extent;
    case SPECIAL_CLUSTER_CTAID: return block->index[use->axis] % cluster_extent;
    case SPECIAL_CLUSTER_NCTAID: return cluster_extent;
    case SPECIAL_LANEID: return lane;
    case SPECIAL_WARPID: return warp->first_thread / WARP_LANES;
    case SPECIAL_CLUSTER_CTARANK: return block->rank;
    case SPECIAL_CLUSTER_NCTARANK: return machine->cluster_blocks;
    case SPECIAL_DYNAMIC_SMEM_SIZE: return machine->launch->shared_bytes;
    case SPECIAL_SHARED_BASE: return block->rank << RANK_SHIFT | SHARED_BASE;
    }
    return 0;
}

// What ptxas gives each thread of a kernel that uses setmaxnreg: the most that it asks for and its directives allow.
static int starting_registers(const Machine *machine) {
    const Entry *entry = machine->entry;
    uint32_t blocks = entry->fewest_blocks[0] ? entry->fewest_blocks[0] : 1;
    uint32_t count = REGISTER_FILE / (machine->block_warps * WARP_LANES * blocks) / 8 * 8;
    uint32_t most = entry->most_registers[0] ? (entry->most_registers[0] + 7) / 8 * 8 : entry->registers_asked;
    return (int)(count < most ? count : most);
}

static void start_warp(Machine *machine, uint32_t index) {
    const Entry *entry = machine->entry;
    Warp *warp = &machine->cluster.warps[index];
    warp->index = index;
    warp->block = &machine->cluster.blocks[index / machine->block_warps];
    warp->first_thread = index % machine->block_warps * WARP_LANES;
    warp->live = (uint32_t)sim_low_bits((int)(machine->launch->threads - warp->first_thread));
    warp->paths[warp->path_count++] = (Path){0, warp->live};
    warp->registers = machine->registers + (size_t)index * entry->register_count;
    warp->register_limit = starting_registers(machine);
    warp->local = sim_allocate(&machine->cluster_pool, WARP_LANES, entry->local_bytes);
    // All ones is a NaN in every float type, so a value that nothing wrote shows in the result.
    memset(warp->registers, 0xff, entry->register_count * sizeof(Row));
    memset(warp->local, 0xff, (size_t)WARP_LANES * entry->local_bytes);
    for (uint32_t i = 0; i < entry->special_count; i++)
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            warp->registers[entry->specials[i].slot][lane] = special_value(machine, warp, &entry->specials[i], lane);
}

static void start_cluster(Machine *machine, uint32_t number) {
    Pool *pool = &machine->cluster_pool;
    sim_empty_pool(pool);
    Cluster *cluster = &machine->cluster;
    *cluster =
        (Cluster){.number = number, .live_warps = machine->cluster_blocks * machine->block_warps, .links.pool = pool};
    cluster->blocks = sim_allocate(pool, machine->cluster_blocks, sizeof(Block));
    cluster->warps = sim_allocate(pool, cluster->live_warps, sizeof(Warp));
    for (uint32_t rank = 0; rank < machine->cluster_blocks; rank++) {
        Block *block = &cluster->blocks[rank];
        block->rank = rank;
        block->live_warps = machine->block_warps;
        block->shared = sim_allocate(pool, machine->launch->shared_bytes, 1);
        block->shadow = sim_new_shadow(pool, machine->launch->shared_bytes);
        sim_block_index(machine, number, rank, block->index);
    }
    for (uint32_t index = 0; index < cluster->live_warps; index++) start_warp(machine, index);
}

static void pass_arguments(Machine *machine) {
    const SimLaunch *launch = machine->launch;
    const Entry *entry = machine->entry;
    if (launch->argument_bytes && launch->argument_count != entry->parameter_count)
        sim_fault(machine, "%s has %u parameters, but is given %u", entry->name, entry->parameter_count,
                  launch->argument_count);
    machine->parameters = sim_allocate(&machine->launch_pool, entry->parameter_bytes, 1);
    for (uint32_t i = 0; i < entry->parameter_count; i++) {
        Parameter parameter = entry->parameters[i];
        if (launch->argument_bytes && launch->argument_bytes[i] != parameter.bytes)
            sim_fault(machine, "parameter %u of %s has %u bytes, but is given %u", i + 1, entry->name, parameter.bytes,
                      launch->argument_bytes[i]);
        memcpy(machine->parameters + parameter.offset, launch->arguments[i], parameter.bytes);
    }
}

static void run_grid(Machine *machine) {
    const SimLaunch *launch = machine->launch;
    Pool *pool = &machine->launch_pool;
    const Entry *entry = machine->entry =
        sim_find(&machine->module->entries, (Key){0, launch->entry, strlen(launch->entry)});
    if (!entry) sim_fault(machine, "the PTX has no entry named %s", launch->entry);
    shape_blocks(machine);
    uint32_t clusters = shape_grid(machine);
    pass_arguments(machine);
    size_t rows = (size_t)machine->cluster_blocks * machine->block_warps * entry->register_count;
    if (rows > MAX_ROWS) sim_fault(machine, "%s has too many registers for the simulator", entry->name);
    machine->registers = sim_allocate(pool, rows, sizeof(Row));
    if (launch->on_shared_traffic) machine->traffic = sim_allocate(pool, entry->instruction_count, sizeof(Traffic));

    for (uint32_t number = 1; number <= clusters; number++) {
        start_cluster(machine, number);
        sim_run_cluster(machine);
    }
    // The next kernel waits only for this one, so this one must have waited for those before it.
    if (launch->overlaps && !machine->has_waited)
        sim_fault(machine,
                  "no thread executes griddepcontrol.wait, so later kernels may overtake those before this one");
    if (machine->traffic) sim_report_traffic(machine);
}

static bool try_grid(Machine *machine) {
    if (setjmp(machine->failure.escape)) return false;
    run_grid(machine);
    return true;
}

bool sim_launch(const SimModule *module, const SimLaunch *launch, char *message, size_t message_size) {
    Machine machine = {.failure = {.size = message_size}, .module = module, .launch = launch};
    machine.failure.message = message;
    machine.launch_pool.failure = machine.cluster_pool.failure = &machine.failure;
    machine.global_links.pool = &machine.launch_pool;
    bool succeeded = try_grid(&machine);
    sim_empty_pool(&machine.cluster_pool);
    sim_empty_pool(&machine.launch_pool);
    return succeeded;
}
