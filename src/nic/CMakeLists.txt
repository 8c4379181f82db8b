nodrop_room(nic HOT)
