"""What the end-to-end tests share.

places       the checkout, the build, and copies that an ordinary user can read
programs     test/programs, compiled on demand
process      programs under the library
client       HTTP
pressure     constant captures and dumps
pprof        an independent reader of pprof files
formats      the same for the other formats
naming       names for chosen addresses, from the command and from other tools
scrapers     stand-ins for Parca and Grafana Alloy
starving     allocations of the profiler that fail
tools        go tool pprof, jeprof and other commands
trees        a process tree, seen through its URL
conda_forge  packages that Debian lacks, installed on demand
waiting      polling with a deadline
"""
