add_library(h5warp_kernels STATIC
  lattice/encode/general.cu zfp/encode.cu zfp/decode.cu lattice/decode/decode.cu lattice/encode/lean.cu
  lattice/encode/verbatim.cu encode/assemble.cu encode/scan.cu
  compact/decode.cu foreign/deflate.cu foreign/blocks.cu
  architecture.cu checksum.cu codecs.cpp copy.cu decode.cpp encode.cpp open.cu verbatim.cu)
target_compile_options(h5warp_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${H5WARP_CUDA_FLAGS}>")
# The scan's kernels are CUB's, whose tuning for sm_100 spills.
get_target_property(own_kernels h5warp_kernels SOURCES)
list(FILTER own_kernels INCLUDE REGEX "\\.cu$")
list(REMOVE_ITEM own_kernels encode/scan.cu)
set_source_files_properties(${own_kernels} PROPERTIES COMPILE_OPTIONS "${H5WARP_STRICT_FLAGS}")
set_source_files_properties(architecture.cu PROPERTIES COMPILE_DEFINITIONS "H5WARP_GPU_CODE=\"${H5WARP_GPU_CODE}\"")
target_link_libraries(h5warp_kernels PUBLIC h5warp_codec CUDA::cudart_static)
set_target_properties(h5warp_kernels PROPERTIES UNITY_BUILD OFF)
