nodrop_room(engine HOT LIBRARIES Threads::Threads)
