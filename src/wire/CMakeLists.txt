nodrop_room(wire HOT)
