# Hashes, children and an alarm. Starts at a line on stdin, and ends when stdin does.
use strict;
use warnings;

$| = 1;
<STDIN>;
my %counts;
$counts{ $_ * 7919 % 100_003 } .= 'x' for 1 .. 2_000_000;
print scalar(keys %counts), "\n", `echo child`;
exit 6 unless fork;
wait;
print $? >> 8, "\n";
$SIG{ALRM} = sub { print "alarm\n" };
alarm 1;
print 'slept ', (sleep(30) < 30 ? 'until woken' : 'through'), "\ndone\n";
<STDIN>;
