nodrop_room(nic HOT)
nodrop_list(nic algorithm_kinds AlgorithmKind nic/cc/algorithm_kind.hpp *_cc.cpp)
file(GLOB mostly_declarations cc/*.cpp)
set_source_files_properties(${mostly_declarations} PROPERTIES COMPILE_OPTIONS -O1)
