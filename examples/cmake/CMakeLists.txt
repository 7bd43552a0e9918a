# A project of your own. Configure it with -DCMAKE_PREFIX_PATH=FOLDER, where the tarball is unpacked.
cmake_minimum_required(VERSION 3.16)
project(metered_report LANGUAGES CXX)

find_package(gputally 0.1 REQUIRED)

add_executable(metered_report metered_report.cpp)
target_link_libraries(metered_report PRIVATE gputally::gputally)
