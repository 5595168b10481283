add_library(h5warp_kernels STATIC decode.cpp checksum.cu copy.cu open.cu verbatim.cu lattice/decode.cu zfp/decode.cu)
target_compile_options(h5warp_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${H5WARP_CUDA_FLAGS}>")
target_link_libraries(h5warp_kernels PUBLIC h5warp_codec CUDA::cudart_static)
