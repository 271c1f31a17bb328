// setup.py writes this file for real builds.
#define GIMG_VERSION "emulated"
#define GIMG_CUDA_TOOLKIT "emulated"
#define GIMG_CUDA_ARCHITECTURES "90"
