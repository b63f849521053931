include(CMakeFindDependencyMacro)
find_dependency(nlohmann_json 3.11)
find_dependency(hwy 1.2)
include(${CMAKE_CURRENT_LIST_DIR}/unsmearTargets.cmake)
