nodrop_room(port HOT)
