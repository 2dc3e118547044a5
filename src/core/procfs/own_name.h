/* What this process is called. Our threads. */
#pragma once

#define PROCESS_NAME_SIZE 64

/* The kernel's name for it; without /proc, the name of its executable. */
void proc_own_name(char name[PROCESS_NAME_SIZE]);
