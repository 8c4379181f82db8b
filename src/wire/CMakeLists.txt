nodrop_room(wire HOT LIBRARIES ZLIB::ZLIB)
