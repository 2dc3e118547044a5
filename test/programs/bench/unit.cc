// One compilation unit with some megabytes of DWARF. dwarf.py links it many times over, and each
// copy then takes its turn on the CPU.
#include <bits/stdc++.h>

extern "C" void take_turns(void (*function)());

static void shuffle() {
    std::map<int, std::string> names;
    for (int i = 0; i < 20000; i++)
        names[i * 7919 % 1000] += 'x';
}

static const bool registered = (take_turns(shuffle), true);
