# Not lantern: a small project with the names that the recipe relies on. Left to itself, it builds for the CPU.
cmake_minimum_required(VERSION 3.19.2)
project(lantern)

list(APPEND CMAKE_PREFIX_PATH "${TORCH_PATH}")
find_package(Torch REQUIRED)

# The test writes unused.c, as R torch will not load a library that lacks any of its 4,000 functions.
add_library(lantern SHARED src/lantern.cpp src/unused.c src/Contrib/SortVertices/sort_vert_cpu.cpp)
target_link_libraries(lantern ${TORCH_LIBRARIES})
set_target_properties(lantern PROPERTIES CXX_STANDARD 17 INSTALL_RPATH "$ORIGIN")
install(TARGETS lantern LIBRARY DESTINATION lib)
