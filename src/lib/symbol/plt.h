/* Names of the form "function@plt" for the stubs that call into other objects. Our threads. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/site.h"

/* x86-64 only. The file may be NULL. */
int plt_match(const struct elf_file *file, struct sites *sites);
