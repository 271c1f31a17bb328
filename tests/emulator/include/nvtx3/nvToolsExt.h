// The part of NVTX that gimg uses. Only C includes it.
#pragma once

int nvtxRangePushA(const char *name);
int nvtxRangePop(void);
