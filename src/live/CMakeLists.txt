nodrop_room(live)
