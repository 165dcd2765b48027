cmake_minimum_required(VERSION 3.16)
project(solve CXX)

find_package(krysp 0.1 REQUIRED)

add_executable(solve solve.cpp)
target_link_libraries(solve krysp::krysp)

add_executable(solve-static solve.cpp)
target_link_libraries(solve-static krysp::static)
