nodrop_room(simulation HOT)
