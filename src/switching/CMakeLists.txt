nodrop_room(switching HOT)
nodrop_list(switching mechanism_kinds MechanismKind switching/mechanism.hpp *_mechanism.cpp)
file(GLOB_RECURSE mechanisms *_mechanism.cpp)
set_source_files_properties(${mechanisms} PROPERTIES COMPILE_OPTIONS $<IF:$<CONFIG:Release>,-O2,-O0>)
