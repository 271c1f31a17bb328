// minplus/flat_chords: a flat footprint of any shape, at two reads of shared memory for each chord.
// Each thread block follows the planner's list of commands, which flat.h describes.
#include "minplus/gpu/flat.cuh"

namespace {

template <class Keys>
__global__ void __launch_bounds__(FLAT_THREADS, 2) flat_chords(ARGUMENTS FlatArguments args) {
    using Word = typename Keys::Word;
    const minplus_flat &pass = args.pass;
    // A thread does part of a column, so that a warp reads along a row at any offset.
    const int x = int(threadIdx.x) % GIMG_TILE_WIDTH,
              y = int(threadIdx.x) / GIMG_TILE_WIDTH * FLAT_OUTPUTS;
    const Word *own = shared_memory<Word>() + y * pass.pitch + x;
    Word best[FLAT_OUTPUTS];
#pragma unroll
    for (Word &least : best)
        least = ~Word(0);

    int done = 0;
    minplus_chord_command next = args.commands[0];
    const auto advance = [&] {
        const minplus_chord_command command = next;
        next = args.commands[min(++done, pass.entry_count - 1)];
        return command;
    };
    const auto takes_two = [&] {
        return done < pass.entry_count && next.action == MINPLUS_TAKE && next.first != next.second;
    };
    while (done < pass.entry_count) {
        // Most commands are these. Only in a loop of their own do they not wait for the next one.
        if (takes_two()) {
#pragma unroll 1
            do {
                const minplus_chord_command command = advance();
#pragma unroll
                for (int i = 0; i < FLAT_OUTPUTS; i++)
                    best[i] = Keys::min(Keys::min(best[i], own[i * pass.pitch + command.first]),
                                        own[i * pass.pitch + command.second]);
            } while (takes_two());
            continue;
        }
        const minplus_chord_command command = advance();
        if (command.action == MINPLUS_TAKE) {
#pragma unroll
            for (int i = 0; i < FLAT_OUTPUTS; i++)
                best[i] = Keys::min(best[i], own[i * pass.pitch + command.first]);
        } else if (command.action == MINPLUS_JOIN) {
            double_runs(shared_memory<Quad<Word>>(), command.second / 4, command.first / 4,
                        [](Quad<Word> a, Quad<Word> b) {
#pragma unroll
                            for (int i = 0; i < 4; i++)
                                a.at[i] = Keys::min(a.at[i], b.at[i]);
                            return a;
                        });
        } else {
            // The pitch comes from the command, not the pass. Otherwise the compiler would hoist
            // staging's addresses out of the loop, and hold them in registers throughout.
            const int height = pass.stencil.extent[GIMG_Y], width = pass.stencil.extent[GIMG_X];
            __syncthreads();
            stage_keys<Keys, 5>(args, command.second, command.first / width / height,
                                command.first / width % height, command.first % width);
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < FLAT_OUTPUTS; i++)
        shared_memory<Word>()[(y + i) * MINPLUS_FLAT_PITCH + x] = best[i];
    store_keys<Keys>(args);
}

} // namespace

gimg_status minplus_flat_chords(const minplus_flat *pass, const gimg_buffers *buffers) {
    return with_keys(pass->keying.item_size, [&](auto keys) {
        return launch_flat_tiles<decltype(keys)>(flat_chords<decltype(keys)>, pass, buffers);
    });
}
