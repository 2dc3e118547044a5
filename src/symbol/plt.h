/* Names of the form "function@plt" for the stubs that call into other objects. Our threads. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/site.h"

/* x86-64 only. The file may be NULL. */
int plt_match(const struct elf_file *file, struct sites *sites);
