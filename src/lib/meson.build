subdir('profile')
subdir('format')
subdir('symbol')
subdir('frames')
