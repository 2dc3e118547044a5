/* How runs are told apart depends on the version:
 *
 *   3.9, 3.10   Each frame has a call of the loop to itself.
 *   3.11        Each call of the loop has a C frame on the native stack, which points at the
 *               innermost frame of its run.
 *   from 3.12   Each run ends in an entry frame, which lies on the native stack.
 */
#include "preload/python/frames.h"

#include "preload/python/code.h"

#define INSTRUCTION_SIZE 2
#define FRAME_BLOCK_SIZE (16 * KIB)

/* From 3.14, the low bits of a frame's reference to its code are flags. */
#define REFERENCE_FLAGS ((uintptr_t)3)

/* So that a chain that leads back into itself ends, even if no frame of it is shown. */
#define STEPS_MAX RUN_WORDS_MAX

struct frame {
    uintptr_t previous, code;
    int64_t offset; /* of its instruction, in bytes */
    uint8_t owner;
};

static bool read_frame(const struct python_layout *layout, struct memory *memory, uintptr_t address,
                       struct frame *out) {
    const uint8_t *frame = memory_view(memory, address, layout->frame_size);
    if (!frame)
        return false;
    out->previous = load_word(frame + layout->frame_previous);
    out->code = load_word(frame + layout->frame_code) & ~REFERENCE_FLAGS;
    const uint8_t *instruction = frame + layout->frame_instruction;
    if (layout->minor >= 11) {
        out->offset = (int64_t)(load_word(instruction) - out->code - layout->code_instructions);
        out->owner = frame[layout->frame_owner];
    } else {
        out->offset = (int64_t)load_int(instruction) * (layout->minor == 9 ? 1 : INSTRUCTION_SIZE);
        out->owner = 0;
    }
    return true;
}

/* Python's own tracebacks leave out a frame that is still being set up, and so do we. */
static bool is_incomplete(const struct python_layout *layout, const struct frame *frame,
                          const struct python_code *code) {
    return layout->minor >= 11 && frame->owner != layout->owner_generator &&
           frame->offset < (int64_t)code->first_traceable * INSTRUCTION_SIZE;
}

/* False if the frame has no code. */
static bool add_frame(const struct python *python, struct reading *reading,
                      const struct frame *frame) {
    struct python_code code;
    if (!python_read_code(python, &reading->memory, frame->code, &code))
        return false;
    if (is_incomplete(python->layout, frame, &code))
        return true;
    uint64_t made = python_code_frame(python, reading, &code, frame->offset);
    if (made != 0)
        reading_add_frame(reading, made);
    return made != 0;
}

/* For 3.11 and 3.12: the C frame of the run in hand, and where the next run starts. */
struct c_frames {
    uintptr_t current, outer, outer_frame;
};

static struct c_frames c_frames_at(const struct python_layout *layout, struct memory *memory,
                                   uintptr_t current) {
    uintptr_t outer = memory_word(memory, current + layout->c_frame_previous);
    return (struct c_frames){current, outer, memory_word(memory, outer + layout->c_frame_frame)};
}

/* The loop shows the thread its C frame before it fills that in. Until then, the frames that it
 * leads to are left over from earlier calls, and do not lead on to the next run. */
static __attribute__((noinline)) bool run_is_linked(const struct python_layout *layout,
                                                    struct memory *memory,
                                                    const struct c_frames *c_frames) {
    uintptr_t address = memory_word(memory, c_frames->current + layout->c_frame_frame);
    uintptr_t landmark = 0; /* a chain that comes back to it is a circle */
    struct frame frame;
    for (size_t step = 0; step < STEPS_MAX; step++, address = frame.previous) {
        if (address == landmark)
            return false;
        /* 3.11 unmaps a block of frames before it stops pointing there. That run is real. */
        if (!read_frame(layout, memory, address, &frame))
            return layout->minor == 11 && step == 0;
        bool is_entry = layout->minor == 12 && frame.owner == layout->owner_entry;
        if (frame.previous == c_frames->outer_frame)
            return is_entry || layout->minor == 11;
        if (is_entry)
            return false;
        if ((step & (step - 1)) == 0)
            landmark = address;
    }
    return true;
}

/* False if the next run is not sound either. */
static bool skip_unlinked_run(const struct python_layout *layout, struct memory *memory,
                              struct c_frames *c_frames) {
    if (run_is_linked(layout, memory, c_frames))
        return true;
    bool is_outermost = c_frames->outer_frame == 0;
    *c_frames = c_frames_at(layout, memory, c_frames->outer);
    return is_outermost || run_is_linked(layout, memory, c_frames);
}

/* Where the frames lie that have been popped. */
static struct address_range free_room(const struct python_layout *layout, struct memory *memory,
                                      uintptr_t state) {
    if (!layout->thread_stack_top)
        return (struct address_range){0};
    struct address_range room = {memory_word(memory, state + layout->thread_stack_top),
                                 memory_word(memory, state + layout->thread_stack_limit)};
    /* While the thread moves to another block of frames, the two ends are of different blocks. */
    return room.end - room.start <= FRAME_BLOCK_SIZE ? room : (struct address_range){0};
}

void python_read_frames(const struct python *python, struct reading *reading, uintptr_t state,
                        bool are_whole) {
    const struct python_layout *layout = python->layout;
    struct memory *memory = &reading->memory;
    struct c_frames c_frames = {0};
    uintptr_t address;
    if (layout->thread_c_frame) {
        c_frames = c_frames_at(layout, memory, memory_word(memory, state + layout->thread_c_frame));
        if (!are_whole && !skip_unlinked_run(layout, memory, &c_frames)) {
            reading_cut(reading);
            return;
        }
        address = memory_word(memory, c_frames.current + layout->c_frame_frame);
    } else {
        address = memory_word(memory, state + layout->thread_frame);
    }

    struct address_range popped = free_room(layout, memory, state);
    struct frame frame;
    for (size_t step = 0; address != 0; step++, address = frame.previous) {
        if (step == STEPS_MAX || !reading_has_room(reading) ||
            !read_frame(layout, memory, address, &frame))
            break;
        if (layout->minor >= 12 && frame.owner >= layout->owner_entry) {
            reading_end_run(reading, address);
            continue;
        }
        /* A frame that is being popped lets go of its code while it is still the innermost. */
        bool is_popped = address >= popped.start && address < popped.end;
        bool has_code = !is_popped && add_frame(python, reading, &frame);
        if (!has_code && !is_popped && step > 0)
            break;
        if (has_code && are_whole)
            memory->access = MEMORY_TRUSTED;
        if (layout->minor <= 10) {
            reading_end_run(reading, 0);
        } else if (layout->minor == 11 && frame.previous == c_frames.outer_frame) {
            reading_end_run(reading, c_frames.current);
            c_frames = c_frames_at(layout, memory, c_frames.outer);
        }
    }
    if (address != 0)
        reading_cut(reading);
}
