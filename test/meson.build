subdir('unit')
subdir('oracle')
subdir('bench')
