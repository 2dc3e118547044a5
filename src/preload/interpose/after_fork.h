/* All that happens to the library's state in a fork child. */
#pragma once

/* The child's fork handler. It runs once the allocator works again. */
void after_fork_in_child(void);
