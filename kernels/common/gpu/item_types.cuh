// From the size of an item, known at run time, to the unsigned type that holds it.
#pragma once

#include "common/gpu/launch.cuh"

// For a launcher, which returns `work` of a value of that type.
template <class Work>
gimg_status with_item(int size, Work work) {
    return size == 1   ? work(uint8_t())
           : size == 2 ? work(uint16_t())
           : size == 4 ? work(uint32_t())
                       : work(uint64_t());
}

// For a kernel that gives each item a whole Word, so that one instance serves all narrow items.
template <class Word, class Work>
DEVICE_INLINE void with_item_in(int size, Work work) {
    if constexpr (sizeof(Word) == 8)
        work(uint64_t());
    else if (size == 4)
        work(uint32_t());
    else if (size == 2)
        work(uint16_t());
    else
        work(uint8_t());
}
