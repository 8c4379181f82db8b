nodrop_room(analysis)
