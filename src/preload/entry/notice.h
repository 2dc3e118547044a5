/* The line that says why a process is not profiled. For the constructor, under any libc. */
#pragma once

/* Prints it, unless the settings want silence or another process of the tree has printed one. */
void notice_print(const char *obstacle);
