/* Linked into a program, this keeps our options from its shared jemalloc. */
const char *malloc_conf = "narenas:3";
