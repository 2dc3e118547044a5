/* Names the sites of one object from the best source that it has. Our threads. */
#pragma once

#include "lib/symbol/object.h"
#include "lib/symbol/site.h"

int object_name_sites(const struct object *object, struct sites *sites);
