nodrop_room(simulation)
