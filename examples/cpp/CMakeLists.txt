cmake_minimum_required(VERSION 3.18)
project(reconstruct LANGUAGES CXX)

# Both are looked for under CMAKE_PREFIX_PATH, in include/ and lib/.
find_path(DRIFTLINE_INCLUDE_DIR driftline.h REQUIRED)
find_library(DRIFTLINE_LIBRARY driftline REQUIRED)
add_library(Driftline::driftline SHARED IMPORTED)
set_target_properties(Driftline::driftline PROPERTIES
    IMPORTED_LOCATION "${DRIFTLINE_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${DRIFTLINE_INCLUDE_DIR}")

add_executable(reconstruct reconstruct.cpp)
target_compile_features(reconstruct PRIVATE cxx_std_17)
target_link_libraries(reconstruct PRIVATE Driftline::driftline)
