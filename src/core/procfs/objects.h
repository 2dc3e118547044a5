/* The objects and the executable memory of this process. Our threads. */
#pragma once

#include "lib/frames/objects.h"

int objects_init(struct objects *objects);
