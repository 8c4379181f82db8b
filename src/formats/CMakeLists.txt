find_package(yaml-cpp REQUIRED)
nodrop_room(formats LIBRARIES yaml-cpp)
nodrop_list(formats importers Importer formats/format.hpp *_importer.cpp)
nodrop_list(formats exporters Exporter formats/format.hpp *_exporter.cpp)
