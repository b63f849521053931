cmake_minimum_required(VERSION 3.25)
project(unfold_tree LANGUAGES CXX)

find_package(unsmear REQUIRED)
find_package(ROOT REQUIRED COMPONENTS ROOTDataFrame)
add_executable(unfold_tree unfold_tree.cpp)
target_link_libraries(unfold_tree PRIVATE unsmear::runtime ROOT::ROOTDataFrame)
