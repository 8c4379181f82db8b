nodrop_room(search)
