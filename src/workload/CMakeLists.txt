nodrop_room(workload)
nodrop_list(workload traffic_kinds TrafficKind workload/traffic_kind.hpp *_traffic.cpp)
file(GLOB data CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/workloads/*)
nodrop_embed(workload workload_data_files ${data})
