nodrop_room(report)
