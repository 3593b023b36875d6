// Launches on a GPU. Checking arguments and encoding tensor maps would add a good part to the driver's own time, so
// each kernel remembers its recent launches, and one whose context and arguments it has seen goes straight through.
#include <stdlib.h>
#include <string.h>

#include "runtime/choose.h"
#include "runtime/error.h"
#include "runtime/family.h"
#include "runtime/parameters.h"
#include "runtime/realign.h"
#include "runtime/residence.h"

enum { MEMO_BITS = 7, NEVER_SEEN = 0, MAX_KEY_WORDS = 1 + TL_MAX_PARAMETERS * (2 + 2 * TL_MAX_RANK) };

// All that decides a launch: the context, and each argument's type, rank, value, shape and strides.
typedef struct Key {
    int length;
    uint64_t words[MAX_KEY_WORDS];
} Key;

typedef struct Memo {
    int key_length; // or NEVER_SEEN
    Plan plan;
    CudaFunction function;
    CudaAddress scratch;
    size_t zeroed_bytes, scratch_bytes; // of the kernel's own tensors, which the aligned copies follow
    Realignment realignment;
    uint64_t words[]; // the key, then the block of parameters
} Memo;

typedef struct GpuKernel {
    Driver driver;
    Residence *residences;
    Memo *memos[1 << MEMO_BITS]; // by the key's hash
} GpuKernel;

// One launch on its way to the driver.
typedef struct Call {
    TlKernel *kernel;
    const TlArgument *arguments;
    int count;
    const TlLaunch *launch;
    Residence *residence;
    bool pushed_context;
    CudaAddress scratch;
    size_t scratch_bytes;
    ScratchOwner scratch_owner;
    Plan plan;
    CudaFunction function;
    uint8_t *parameters;
} Call;

static void free_gpu_kernel(GpuKernel *gpu) {
    while (gpu->residences) {
        Residence *residence = gpu->residences;
        gpu->residences = residence->next;
        residence_free(residence);
    }
    for (int i = 0; i < 1 << MEMO_BITS; i++) free(gpu->memos[i]);
    free(gpu);
}

static TlError *open_gpu(TlKernel *kernel) {
    Driver driver;
    TRY(driver_open(&driver));
    kernel->gpu = calloc(1, sizeof *kernel->gpu);
    if (!kernel->gpu) return error_no_memory();
    kernel->gpu->driver = driver;
    kernel->free_gpu = free_gpu_kernel;
    return NULL;
}

static Residence *current_residence(const GpuKernel *gpu) {
    CudaId id;
    if (!driver_current(&gpu->driver) || gpu->driver.CtxGetId(NULL, &id)) return NULL;
    Residence *residence = gpu->residences;
    while (residence && residence->id != id) residence = residence->next;
    return residence;
}

static TlError *enter_context(Call *call) {
    if (!call->kernel->gpu) TRY(open_gpu(call->kernel));
    GpuKernel *gpu = call->kernel->gpu;
    int device = call->launch->device;
    call->residence = current_residence(gpu);
    if (call->residence && (!device || device == TL_GPU(call->residence->ordinal))) return NULL;
    TRY(driver_enter(&gpu->driver, device, call->arguments, call->count, &call->pushed_context));
    call->residence = current_residence(gpu);
    if (call->residence) return NULL;
    TRY(residence_new(&gpu->driver, &call->residence));
    call->residence->next = gpu->residences;
    gpu->residences = call->residence;
    return NULL;
}

// Returns the key's hash. Arguments of the wrong number or rank make keys that no valid launch has.
static uint64_t make_key(const Call *call, Key *key) {
    uint64_t *word = key->words, hash = 0;
    *word++ = call->residence->id;
    for (int i = 0; i < call->count && call->count <= TL_MAX_PARAMETERS; i++) {
        const TlArgument *argument = &call->arguments[i];
        *word++ = (uint64_t)argument->type << 32 | (uint32_t)argument->rank;
        *word++ = (uint64_t)argument->integer;
        for (int mode = 0; mode < argument->rank && mode < TL_MAX_RANK; mode++) {
            *word++ = (uint64_t)argument->shape[mode];
            *word++ = (uint64_t)argument->strides[mode];
        }
    }
    key->length = call->count == call->kernel->header->parameter_count ? (int)(word - key->words) : -1;
    for (int i = 0; i < key->length; i++) hash = (hash << 7 | hash >> 57) + key->words[i];
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

// `on_trust` is set if a tensor could not be checked.
static TlError *check_devices(const Call *call, bool *on_trust) {
    const KernelHeader *header = call->kernel->header;
    const Residence *residence = call->residence;
    for (int i = 0; i < call->count; i++) {
        if (!tl_tensor_bytes(&call->arguments[i])) continue;
        int place = driver_locate(residence->driver, call->arguments[i].data);
        if (place >= 0 && place != residence->ordinal)
            return error_new(TL_ERROR_ARGUMENT, "%s: %s is on GPU %d, but the launch is on GPU %d", header->name,
                             header->parameters[i].name, place, residence->ordinal);
        // Memory that a graph allocates is not mapped until the graph runs.
        if (place == IN_PLAIN_HOST_MEMORY && !stream_is_capturing(residence->driver, call->launch->stream))
            return error_new(TL_ERROR_ARGUMENT, "%s: %s is not in GPU memory", header->name,
                             header->parameters[i].name);
        *on_trust |= place == IN_PLAIN_HOST_MEMORY;
    }
    return NULL;
}

static void release_scratch(Call *call) {
    if (call->scratch && call->scratch_owner == SCRATCH_OF_LAUNCH)
        call->kernel->gpu->driver.MemFreeAsync(call->scratch, call->launch->stream);
    call->scratch = call->scratch_bytes = 0;
}

// A launch that has to do without its aligned copies may turn to an entry that needs more than was reserved.
static TlError *reserve_scratch(Call *call, size_t bytes) {
    if (bytes <= call->scratch_bytes || call->launch->prepare_only) return NULL;
    release_scratch(call);
    TRY(residence_scratch(call->residence, call->launch, bytes, &call->scratch, &call->scratch_owner));
    call->scratch_bytes = bytes;
    return NULL;
}

// Whether the tensor spans less than 128 KB, as it must if its allocation does.
static bool is_small(const TensorMap *map) {
    enum { SMALL_BYTES = 128 * 1024 };
    double bytes = map->element_bytes;
    for (uint32_t mode = 0; mode < map->rank; mode++)
        bytes += (double)(map->extents[mode] - 1) * (double)(mode ? map->stride_bytes[mode - 1] : map->element_bytes);
    return bytes < SMALL_BYTES;
}

// On Blackwell, bit 85 of a tensor map lets TMA touch the 128 KB from the tensor's start. The driver may set it for a
// strided tensor that is smaller, and the kernel then faults now and then. NVIDIA's remedy, in the release notes of
// driver 595.71, is to clear it. It is right for any small tensor, so the driver's version does not matter.
static TlError *encode_map(const void *device, const TensorMap *map, const char *tensor, void *parameter) {
    enum { FIRST_BLACKWELL = 100, LAST_BLACKWELL = 129, WIDE_REACH_BIT = 85 };
    const Residence *residence = device;
    TRY(driver_encode_map(residence->driver, map, tensor, parameter));
    if (residence->gpu.capability >= FIRST_BLACKWELL && residence->gpu.capability <= LAST_BLACKWELL && is_small(map))
        ((uint8_t *)parameter)[WIDE_REACH_BIT / 8] &= ~(1U << WIDE_REACH_BIT % 8);
    return NULL;
}

// Chooses the entry as if the copies had been made, and reserves memory for them and for that entry's scratch tensors.
static TlError *choose_and_reserve(Call *call, Binding *binding, const Realignment *realignment) {
    realign_bind(realignment, binding, 0);
    TRY(choose_entry(binding, &call->residence->gpu, call->kernel->pinned, &call->plan));
    return reserve_scratch(call, binding->scratch_bytes + realignment->bytes);
}

// Makes every check, and fills the memo in `slot`. Kept out of line for the size of its frame.
__attribute__((noinline)) static TlError *plan_anew(Call *call, const Key *key, Memo **slot, bool may_realign) {
    const KernelHeader *header = call->kernel->header;
    Residence *residence = call->residence;
    Binding binding;
    TRY(bind_arguments(&binding, header, call->arguments, call->count, residence->gpu.multiprocessors));
    bool on_trust = false;
    TRY(check_devices(call, &on_trust));
    TRY(residence_check_target(residence, call->kernel)); // before a GPU that has no TMA is asked for a tensor map
    Realignment realignment = may_realign ? realign_plan(&binding, call->kernel->module) : (Realignment){0};
    TlError *error = choose_and_reserve(call, &binding, &realignment);
    if (error && realignment.count) { // the kernel can do without the copies
        tl_error_free(error);
        return plan_anew(call, key, slot, false);
    }
    TRY(error);
    if (call->scratch) {
        bind_scratch(&binding, (void *)(uintptr_t)call->scratch);
        realign_bind(&realignment, &binding, call->scratch + binding.scratch_bytes);
    }
    if (call->plan.entry) {
        TRY(fill_parameters(&binding, encode_map, residence, call->parameters));
        TRY(residence_function(residence, call->kernel, call->plan.entry, &call->function));
    }

    size_t key_bytes = (size_t)key->length * sizeof *key->words; // the same for every valid launch of a kernel
    if (!*slot) *slot = malloc(sizeof(Memo) + key_bytes + (size_t)header->parameter_bytes);
    if (!*slot) return error_no_memory();
    **slot = (Memo){on_trust ? NEVER_SEEN : key->length,
                    call->plan,
                    call->function,
                    call->scratch,
                    binding.zeroed_bytes,
                    binding.scratch_bytes,
                    realignment};
    memcpy((*slot)->words, key->words, key_bytes);
    memcpy((*slot)->words + key->length, call->parameters, (size_t)header->parameter_bytes);
    return NULL;
}

static TlError *load_copiers(const Realignment *plan) {
    TlError *error = NULL;
    for (int i = 0; i < plan->count && !error; i++) {
        Call call = {plan->tensors[i].copier, .launch = &(TlLaunch){0}};
        pthread_mutex_lock(&call.kernel->lock);
        error = enter_context(&call);
        if (!error)
            error = residence_function(call.residence, call.kernel, call.kernel->header->entries, &call.function);
        pthread_mutex_unlock(&call.kernel->lock);
    }
    return error;
}

static TlError *prepare(Call *call) {
    TRY(enter_context(call));
    Key key;
    Memo **slot = &call->kernel->gpu->memos[make_key(call, &key) >> (64 - MEMO_BITS)], *memo = *slot;
    bool seen = memo && memo->key_length == key.length &&
                !memcmp(memo->words, key.words, (size_t)key.length * sizeof *key.words);
    seen = seen && !has_failed(reserve_scratch(call, memo->scratch_bytes + memo->realignment.bytes));
    if (seen && memo->scratch == call->scratch) {
        call->plan = memo->plan;
        call->function = memo->function;
        memcpy(call->parameters, memo->words + key.length, (size_t)call->kernel->header->parameter_bytes);
    } else {
        TRY(plan_anew(call, &key, slot, !seen || memo->realignment.count)); // no more than was just reserved
    }
    if (!call->plan.entry) return NULL;
    if (call->launch->prepare_only) return load_copiers(&(*slot)->realignment);
    if (!call->scratch) return NULL;
    const Driver *driver = call->residence->driver;
    if (!realign_copy(&(*slot)->realignment, call->scratch + (*slot)->scratch_bytes, call->launch->stream))
        TRY(plan_anew(call, &key, slot, false));
    if (!(*slot)->zeroed_bytes) return NULL;
    return driver_check(driver, driver->MemsetD8Async(call->scratch, 0, (*slot)->zeroed_bytes, call->launch->stream),
                        "zero scratch memory");
}

static TlError *submit(const Call *call) {
    const Entry *entry = call->plan.entry;
    if (call->launch->entry) *call->launch->entry = entry ? entry->name : NULL;
    if (!entry || call->launch->prepare_only) return NULL;
    void *pointers[MAX_PTX_PARAMETERS];
    point_at_parameters(entry->group, call->parameters, pointers);
    const Driver *driver = call->residence->driver;
    const uint32_t *grid = call->plan.grid;
    CudaResult result = driver->LaunchKernel(call->function, grid[0], grid[1], grid[2], entry->threads, 1, 1,
                                             entry->shared_bytes, call->launch->stream, pointers, NULL);
    return result ? driver_check(driver, result, "launch the kernel") : NULL;
}

// Replaces the kernel by the one that was compiled for the GPU of this launch, if there is such a one.
static TlError *choose_for_gpu(TlKernel **kernel, const TlArgument *arguments, int count, const TlLaunch *launch) {
    const TlModule *module = (*kernel)->module;
    Call call = {.kernel = *kernel, .arguments = arguments, .count = count, .launch = launch};
    pthread_mutex_lock(&call.kernel->lock);
    TlError *error = enter_context(&call);
    pthread_mutex_unlock(&call.kernel->lock);
    if (call.pushed_context) driver_leave(&call.kernel->gpu->driver, true);
    const TlModule *sibling = error ? NULL : module_for_capability(module, call.residence->gpu.capability);
    // A module's own copying kernels come after its named ones, and run where that module does.
    TlKernel *twin = sibling ? tl_kernel_at(sibling, (int)(*kernel - module->kernels)) : NULL;
    if (twin) *kernel = twin;
    return error;
}

TlError *tl_launch(TlKernel *kernel, const TlArgument *arguments, int count, const TlLaunch *launch) {
    static const TlLaunch defaults;
    TRY(use_member(&kernel, arguments, &count));
    if (kernel->module->next_sibling && !kernel->pinned)
        TRY(choose_for_gpu(&kernel, arguments, count, launch ? launch : &defaults));
    _Alignas(64) uint8_t parameters[MAX_PARAMETER_BYTES];
    Call call = {kernel, arguments, count, launch ? launch : &defaults, .parameters = parameters};
    pthread_mutex_lock(&kernel->lock);
    TlError *error = prepare(&call);
    // The driver may block on a full queue, so the lock is let go first, unless another thread's launch could then
    // come between this one and the zeroing of the scratch memory that they share.
    bool shares_scratch = call.scratch && call.scratch_owner == SCRATCH_OF_STREAM;
    if (!shares_scratch) pthread_mutex_unlock(&kernel->lock);
    if (!error) error = submit(&call);
    if (shares_scratch) pthread_mutex_unlock(&kernel->lock);
    release_scratch(&call);
    if (!error && call.launch->wait) error = driver_wait(&kernel->gpu->driver, call.launch->stream);
    if (call.pushed_context) driver_leave(&kernel->gpu->driver, true);
    return error;
}
