# Stands in for a download of pybind11: the prefix's own is found instead.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(pybind11 CONFIG REQUIRED)
