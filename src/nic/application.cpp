#include "nic/application.hpp"
