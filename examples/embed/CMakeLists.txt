cmake_minimum_required(VERSION 3.25)
project(unfold_one_event LANGUAGES CXX)

find_package(unsmear REQUIRED)
add_executable(unfold_one_event unfold_one_event.cpp)
target_link_libraries(unfold_one_event PRIVATE unsmear::runtime)
