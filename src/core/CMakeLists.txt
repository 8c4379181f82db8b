nodrop_room(core LIBRARIES ZLIB::ZLIB nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
