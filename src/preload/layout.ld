/* Large arrays (_bulky_ in base/macro.h) go last. The small variables then share a few pages, which
 * spares each start and each fork some page faults, and each sample some misses. */
SECTIONS
{
  .bulky (NOLOAD) : { *(.bss.bulky) }
}
INSERT AFTER .bss;
