/* Names the sites of one object from the best source that it has. Our threads. */
#pragma once

#include "symbol/object.h"
#include "symbol/site.h"

int object_name_sites(const struct object *object, struct sites *sites);
