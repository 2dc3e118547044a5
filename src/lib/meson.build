subdir('profile')
subdir('format')
subdir('symbol')
