nodrop_room(fabric)
nodrop_list(fabric topology_kinds TopologyKind fabric/topology.hpp *_topology.cpp)
set_source_files_properties(routes.cpp PROPERTIES COMPILE_OPTIONS $<IF:$<CONFIG:Release>,-O2,-O1>)
