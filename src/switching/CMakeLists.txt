nodrop_room(switching HOT)
nodrop_list(switching mechanism_kinds MechanismKind switching/mechanism.hpp *_mechanism.cpp)
